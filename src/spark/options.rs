//! Passing properties to Spark's daemons, which take them as JVM options in a variable.

use serde_json::Value;

use super::Conf;
use crate::json::Edit;

/// Sets a container's `variable` to the properties, after any options that its template has there.
pub fn pass(conf: &Conf, variable: &str, container: &mut Value) {
    let variable = container["env"].named(variable);
    if variable["valueFrom"].is_null() {
        variable["value"] = format!("{} {}", variable["value"].text(), system_properties(conf)).trim_start().into();
    }
}

/// The value of `SPARK_MASTER_OPTS` and its like, such that each property arrives as written.
///
/// Two readers stand in between. The kubelet expands `$(NAME)` and shortens `$$`. Then Spark's
/// launcher splits on spaces outside quotes, and takes a backslash as an escape.
fn system_properties(conf: &Conf) -> String {
    let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let options = conf.0.iter().map(|(key, value)| format!("\"-D{}={}\"", quoted(key), quoted(value)));
    let options = Vec::from_iter(options).join(" ");
    let mut literal = String::with_capacity(options.len());
    for (index, symbol) in options.char_indices() {
        if symbol == '$' && options[index + 1..].starts_with(['$', '(']) {
            literal.push('$');
        }
        literal.push(symbol);
    }
    literal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_backslashes_and_dollars_are_escaped() {
        let conf = Conf([("a b".into(), r#"say "hi" \ $(HOME) $$ $x"#.into())].into());
        assert_eq!(system_properties(&conf), r#""-Da b=say \"hi\" \\ $$(HOME) $$$ $x""#);
    }
}
