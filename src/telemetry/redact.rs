//! Keeps a tenant's secrets out of text that others wrote, such as a webhook's refusal.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::runtime::Object;

const LONGEST_MESSAGE: usize = 1024;
/// Anything shorter would blot out ordinary words, such as `true`.
const SHORTEST_SECRET: usize = 6;

/// Spark's default `spark.redaction.regex`, and a few more words.
static SENSITIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)secret|passw(or)?d|pwd|token|credential|(access|account|api|private)[._-]?key")
        .expect("it is valid")
});

/// `text`, short enough for status, without anything that looks like a secret in `object`'s spec.
pub fn message(text: &str, object: &Object) -> String {
    let spec: Value = object.spec().unwrap_or_default();
    let mut secrets = Vec::new();
    collect(&spec, "", &mut secrets);
    secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text = text[..text.floor_char_boundary(64 * LONGEST_MESSAGE)].to_owned();
    let redacted = secrets.iter().fold(text, |text, secret| text.replace(secret, "[redacted]"));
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
            for word in text.split(|symbol: char| symbol.is_whitespace() || "&;?\"'".contains(symbol)) {
                secrets.extend(
                    word.split_once('=').filter(|(name, _)| SENSITIVE.is_match(name)).map(|(_, secret)| secret),
                );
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
            },
            "driverArgs": ["--token", "canary-5", "--api-key=canary-6"],
            "env": [{"name": "DB_PASSWORD", "value": "canary-7"}],
        });
        let redacted = message(&spec.to_string(), &Object { spec: to_raw(&spec), ..Object::default() });
        assert!(!redacted.contains("canary") && redacted.contains("warehouse:key"), "{redacted}");
    }
}
