//! Keeps a tenant's secrets out of text that others wrote, such as a webhook's refusal.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::runtime::Object;

const LONGEST_MESSAGE: usize = 1024;
/// Anything shorter would blot out ordinary words, such as `true`.
const SHORTEST_SECRET: usize = 6;

/// Spark's default `spark.redaction.regex`, and a few more words.
const WORDS: &str = "(?i:secret|passw(?:or)?d|pwd|token|credential|(?:access|account|api|private)[._-]?key)";
static SENSITIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(WORDS).expect("it is valid"));
/// `name="secret"`, `name='secret'` or `"name": "secret"`.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r#"{WORDS}[^\s=:]{{0,64}}\s*[=:]\s*(?:"([^"]*)"|'([^']*)')"#)).expect("it is valid")
});

/// `text`, short enough for status, without anything that looks like a secret in `object`'s spec.
pub fn message(text: &str, object: &Object) -> String {
    let spec: Value = object.spec().unwrap_or_default();
    let mut secrets = Vec::new();
    collect(&spec, "", &mut secrets);
    let prefix = |length| &text[..text.floor_char_boundary(length)];
    // Secrets are looked for in the original, since one could match what replaces another.
    let shown = prefix(4 * LONGEST_MESSAGE);
    let mut is_hidden = vec![false; shown.len()];
    for secret in secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET) {
        for (start, _) in prefix(shown.len() + secret.len()).match_indices(secret) {
            is_hidden.iter_mut().skip(start).take(secret.len()).for_each(|byte| *byte = true);
        }
    }
    let mut redacted = String::new();
    for (index, symbol) in shown.char_indices() {
        if !is_hidden[index] {
            redacted.push(symbol);
        } else if index == 0 || !is_hidden[index - 1] {
            redacted.push_str("[redacted]");
        }
    }
    redacted.chars().take(LONGEST_MESSAGE).collect()
}

/// `context` is what introduces a value: its key, the argument before it, or a variable's name.
fn collect<'a>(value: &'a Value, context: &str, secrets: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => {
            // These name a Secret and hold none. Users need to see which one is missing.
            let is_reference = ["secretName", "secretKeyRef", ".secrets.", "pullSecrets", "tokenSecret"]
                .iter()
                .any(|it| context.contains(it));
            if SENSITIVE.is_match(context) && !is_reference {
                secrets.push(text);
            }
            let quoted = QUOTED.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
            secrets.extend(quoted.map(|secret| secret.as_str()));
            for word in text.split(|symbol: char| symbol.is_whitespace() || "&;?\"'".contains(symbol)) {
                secrets.extend(SENSITIVE.find(word).and_then(|name| Some(word[name.end()..].split_once('=')?.1)));
                secrets.extend(
                    word.split_once("://").and_then(|(_, rest)| Some(rest.rsplit_once('@')?.0.split_once(':')?.1)),
                );
            }
        }
        Value::Array(items) => {
            let before = [""].into_iter().chain(items.iter().map(|item| item.as_str().unwrap_or_default()));
            items.iter().zip(before).for_each(|(item, before)| collect(item, before, secrets));
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                collect(field, if key == "value" { value["name"].as_str().unwrap_or_default() } else { key }, secrets);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::runtime::to_raw;

    #[test]
    fn hides_secrets_wherever_users_put_them_and_keeps_names() {
        let spec = json!({
            "sparkConf": {
                "spark.hadoop.fs.s3a.secret.key": "canary-1",
                "spark.url": "jdbc:postgresql://db/x?user=u&password=canary-2",
                "spark.other.url": "https://user:canary-3@host/path",
                "spark.driver.extraJavaOptions": "-Xss4m -Ddb.password=canary-4",
                "spark.kubernetes.driver.secretKeyRef.A": "warehouse:key",
                "spark.executor.extraJavaOptions": "-Ddb.password='canary 8'",
                "spark.kafka.sasl.jaas.config": "PlainLoginModule required password=\"canary-9\";",
                "spark.job.config": "{\"token\": \"canary-a\"}",
            },
            "driverArgs": ["--token", "canary-5", "--api-key=canary-6", "-v", "--conf=spark.db.password=canary-b"],
            "env": [{"name": "DB_PASSWORD", "value": "canary-7"}],
        });
        let redacted = message(&spec.to_string(), &Object { spec: to_raw(&spec), ..Object::default() });
        assert!(!redacted.contains("canary") && redacted.contains("warehouse:key"), "{redacted}");
    }

    #[test]
    fn hides_a_secret_that_is_quoted_alone() {
        for argument in
            ["--password[prod]=canary", "--token-url=https://u:canary@h/", "-Dtoken.opts='user=a password=canary'"]
        {
            let object = Object { spec: to_raw(&json!({"driverArgs": [argument]})), ..Object::default() };
            assert_eq!(message("canary is wrong", &object), "[redacted] is wrong", "{argument}");
        }
    }

    #[test]
    fn what_replaces_a_secret_is_not_searched_again() {
        let spec = json!({"driverArgs": [format!("token=canary {}", "token=redact token=ed]ed] ".repeat(4))]});
        assert_eq!(message("a canary!", &Object { spec: to_raw(&spec), ..Object::default() }), "a [redacted]!");
    }
}
