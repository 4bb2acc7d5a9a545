//! Formats, tables and colour.

use std::io::{IsTerminal, Write};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    pub fn text(self, value: &Value) -> anyhow::Result<String> {
        Ok(match self {
            Self::Yaml => yaml(value)?,
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
        })
    }

    pub fn print(self, value: &Value) -> anyhow::Result<()> {
        print(&self.text(value)?)
    }
}

/// A reader that has gone, as with `| head`, changes neither the work nor the exit code.
pub fn print(text: &str) -> anyhow::Result<()> {
    print_to_reader(text).map(drop)
}

/// Returns whether there still is a reader.
pub fn print_to_reader(text: &str) -> anyhow::Result<bool> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        written => Ok(written.map(|()| true)?),
    }
}

fn yaml(value: &Value) -> anyhow::Result<String> {
    // A folded line is harder to search for than a long one.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, min_fold_chars: usize::MAX, compact_list_indent: true };
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}

pub fn yaml_documents(values: &[Value]) -> anyhow::Result<String> {
    Ok(values.iter().map(yaml).collect::<anyhow::Result<Vec<_>>>()?.join("---\n"))
}

/// Columns that line up, indented.
pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line =
        |row: &[String; N]| String::from_iter(row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}")));
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
}

pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        ..60 => format!("{seconds:.1}s"),
        whole @ ..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
    }
}

/// Colours text, on a terminal only, and not if `NO_COLOR` is set.
#[derive(Clone, Copy)]
pub struct Paint(bool);

impl Paint {
    pub fn stdout() -> Self {
        Self::on(&std::io::stdout())
    }

    pub fn stderr() -> Self {
        Self::on(&std::io::stderr())
    }

    fn on(stream: &impl IsTerminal) -> Self {
        Self(stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()))
    }

    pub fn bold(self, text: &str) -> String {
        self.with("1", text)
    }

    pub fn good(self, text: &str) -> String {
        self.with("1;32", text)
    }

    pub fn bad(self, text: &str) -> String {
        self.with("1;31", text)
    }

    fn with(self, code: &str, text: &str) -> String {
        if self.0 { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }
}
