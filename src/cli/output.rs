//! Writing to standard output.

use std::io::Write;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    pub fn print(self, value: &Value) -> anyhow::Result<()> {
        print(&match self {
            Self::Yaml => yaml(value)?,
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
        })
    }
}

/// Unlike `print!`, this does not panic when the reader has gone.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut out = std::io::stdout().lock();
    Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush())?)
}

fn yaml(value: &Value) -> anyhow::Result<String> {
    // A folded line is harder to search for than a long one.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, min_fold_chars: usize::MAX, compact_list_indent: true };
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}

pub fn yaml_documents(values: &[Value]) -> anyhow::Result<String> {
    Ok(values.iter().map(yaml).collect::<anyhow::Result<Vec<_>>>()?.join("---\n"))
}
