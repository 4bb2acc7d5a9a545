//! Label selectors, with the grammar of `k8s.io/apimachinery/pkg/labels`.
//!
//! A selector is a set of requirements, and labels match it when they meet every one. So the empty
//! selector matches everything, and text that cannot be parsed must be an error and never empty.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::StringMap;
use crate::names::{is_label_key, is_label_value};

/// A parsed selector. Two that mean the same by order or spacing alone are equal, and print alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(BTreeSet<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Requirement {
    key: String,
    test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Test {
    Exists,
    Absent,
    In(BTreeSet<String>),
    NotIn(BTreeSet<String>),
    Above(i64),
    Below(i64),
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Also requires a label. `None` if the selector rules that label out.
    pub fn with_label(mut self, key: &str, value: &str) -> Option<Self> {
        let labels = StringMap::from_iter([(key, value)]);
        if !self.0.iter().all(|requirement| requirement.key != key || requirement.matches(&labels)) {
            return None;
        }
        self.0.insert(Requirement { key: key.into(), test: Test::In([value.into()].into()) });
        Some(self)
    }

    pub fn matches(&self, labels: &StringMap) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }
}

impl Requirement {
    fn matches(&self, labels: &StringMap) -> bool {
        let Some(value) = labels.get(&self.key) else {
            return matches!(self.test, Test::Absent | Test::NotIn(_));
        };
        match &self.test {
            Test::Exists => true,
            Test::Absent => false,
            Test::In(values) => values.contains(value),
            Test::NotIn(values) => !values.contains(value),
            Test::Above(bound) => value.parse::<i64>().is_ok_and(|number| number > *bound),
            Test::Below(bound) => value.parse::<i64>().is_ok_and(|number| number < *bound),
        }
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut requirements = BTreeSet::new();
        for part in split_requirements(text) {
            requirements.insert(parse_requirement(part.trim())?);
        }
        Ok(Self(requirements))
    }
}

/// Splits at each comma that is not inside brackets.
fn split_requirements(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut in_brackets = false;
    for (index, symbol) in text.char_indices() {
        match symbol {
            '(' => in_brackets = true,
            ')' => in_brackets = false,
            ',' if !in_brackets => {
                parts.push(&text[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

fn parse_requirement(text: &str) -> Result<Requirement, String> {
    if let Some(key) = text.strip_prefix('!') {
        return Ok(Requirement { key: parse_key(key.trim())?, test: Test::Absent });
    }
    let ends_key = |symbol: char| "=!<>(".contains(symbol) || symbol.is_whitespace();
    let (key, rest) = text.split_at(text.find(ends_key).unwrap_or(text.len()));
    let test = parse_test(key, rest.trim())?;
    Ok(Requirement { key: parse_key(key)?, test })
}

/// Parses the operator and operand that follow `key`.
fn parse_test(key: &str, text: &str) -> Result<Test, String> {
    if text.is_empty() {
        Ok(Test::Exists)
    } else if let Some(operand) = text.strip_prefix("==").or(text.strip_prefix('=')) {
        Ok(Test::In([parse_value(operand)?].into()))
    } else if let Some(operand) = text.strip_prefix("!=") {
        Ok(Test::NotIn([parse_value(operand)?].into()))
    } else if let Some(operand) = text.strip_prefix('>') {
        Ok(Test::Above(parse_number(key, operand)?))
    } else if let Some(operand) = text.strip_prefix('<') {
        Ok(Test::Below(parse_number(key, operand)?))
    } else if let Some(operand) = text.strip_prefix("in") {
        Ok(Test::In(parse_list(key, operand)?))
    } else if let Some(operand) = text.strip_prefix("notin") {
        Ok(Test::NotIn(parse_list(key, operand)?))
    } else {
        Err(format!("expected =, ==, !=, in, notin, > or < after {key:?}, but found {text:?}"))
    }
}

fn parse_key(key: &str) -> Result<String, String> {
    if !is_label_key(key) {
        return Err(format!("{key:?} is not a label key"));
    }
    Ok(key.into())
}

fn parse_value(text: &str) -> Result<String, String> {
    let value = text.trim();
    if !is_label_value(value) {
        return Err(format!("{value:?} is not a label value"));
    }
    Ok(value.into())
}

fn parse_number(key: &str, text: &str) -> Result<i64, String> {
    parse_value(text)?.parse().map_err(|_| format!("{key} must be compared with a whole number"))
}

fn parse_list(key: &str, text: &str) -> Result<BTreeSet<String>, String> {
    let Some(values) = text.trim().strip_prefix('(').and_then(|text| text.strip_suffix(')')) else {
        return Err(format!("the values for {key} must stand in brackets, as in \"{key} in (a, b)\""));
    };
    values.split(',').map(parse_value).collect()
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let requirements: Vec<_> = self.0.iter().map(Requirement::to_string).collect();
        f.write_str(&requirements.join(","))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        let list = |values: &BTreeSet<String>| Vec::from_iter(values.iter().map(String::as_str)).join(",");
        match &self.test {
            Test::Exists => write!(f, "{key}"),
            Test::Absent => write!(f, "!{key}"),
            Test::In(values) if values.len() == 1 => write!(f, "{key}={}", list(values)),
            Test::NotIn(values) if values.len() == 1 => write!(f, "{key}!={}", list(values)),
            Test::In(values) => write!(f, "{key} in ({})", list(values)),
            Test::NotIn(values) => write!(f, "{key} notin ({})", list(values)),
            Test::Above(bound) => write!(f, "{key}>{bound}"),
            Test::Below(bound) => write!(f, "{key}<{bound}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_and_order_do_not_matter() {
        let selector: Selector = " tier notin(b , a), team == x,!old,n>3".parse().unwrap();
        assert_eq!(selector.to_string(), "n>3,!old,team=x,tier notin (a,b)");
        assert_eq!(selector.to_string().parse(), Ok(selector));
    }

    /// Some keys and values are spelt like operators, and one value is empty.
    fn random_requirement(rng: &mut fastrand::Rng) -> Requirement {
        const KEYS: [&str; 6] = ["a", "in", "notin", "7", "A_b-c.d", "example.com/tier"];
        const VALUES: [&str; 6] = ["", "a", "in", "notin", "07", "A_b-c.d"];
        let values = (0..rng.usize(1..4)).map(|_| rng.choice(VALUES).unwrap().to_owned()).collect();
        let test = match rng.u8(..6) {
            0 => Test::Exists,
            1 => Test::Absent,
            2 => Test::In(values),
            3 => Test::NotIn(values),
            // A bound is written as a label value, which cannot begin with a minus sign.
            4 => Test::Above(rng.i64(0..)),
            _ => Test::Below(rng.i64(0..)),
        };
        Requirement { key: rng.choice(KEYS).unwrap().into(), test }
    }

    #[test]
    fn any_selector_parses_back_from_how_it_prints() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let selector = Selector((0..rng.usize(..5)).map(|_| random_requirement(&mut rng)).collect());
            let text = selector.to_string();
            assert_eq!(text.parse(), Ok(selector), "{text}");
        }
    }

    #[test]
    fn each_operator_matches_as_it_does_in_kubernetes() {
        let labels = StringMap::from_iter([("n", "5"), ("team", "a")]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in ["", "team", "!unset", "team=a", "team!=b", "unset!=a", "team in (a,b)", "n>4,n<6"] {
            assert!(matches(text), "{text}");
        }
        for text in ["unset", "!team", "unset=", "team notin (a,b)", "n>5", "n<5", "team>0", "unset<1", "team,unset"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn a_malformed_selector_is_an_error_and_never_empty() {
        for text in
            ["a=b,", ",", "a in b", "a in (b", "a=b c", "=b", "a=b&watch=1", "a>b", "!", "!a=b", "\"a=b\"", "a;b"]
        {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
