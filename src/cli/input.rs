//! Manifests from files, directories and standard input, and where in them a field is.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Context;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::json::Edit;
use crate::manifests;

/// Keeps a wrong path, such as a disk image's, from exhausting memory.
const LARGEST_FILE: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Files {
    /// A YAML or JSON file, a directory of them, or - for standard input.
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
}

pub struct Document {
    pub value: Value,
    file: Rc<File>,
    index: usize,
    /// The path from the YAML document to this object, if that is a List.
    prefix: String,
}

struct File {
    name: String,
    text: String,
    /// Parsed a second time, and only if there is something to report.
    outlines: OnceCell<Vec<Spanned<Outline>>>,
}

/// What was read. A file that is not YAML gives a complaint and does not stop the others.
#[derive(Default)]
pub struct Input {
    pub documents: Vec<Document>,
    pub complaints: Vec<String>,
}

impl Files {
    pub fn read(&self) -> anyhow::Result<Input> {
        let mut input = Input::default();
        for path in &self.paths {
            for path in expand(path).with_context(|| format!("cannot read {}", path.display()))? {
                let name = if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() };
                let bytes = read(&path).with_context(|| format!("cannot read {name}"))?;
                if let Err(problem) = input.add(&name, &bytes) {
                    input.complaints.push(format!("{name}: {problem}"));
                }
            }
        }
        Ok(input)
    }
}

impl Input {
    fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), String> {
        let text = manifests::text(bytes)?;
        let values: Vec<Value> = manifests::documents(&text)?;
        let file = Rc::new(File { name: name.into(), text, outlines: OnceCell::new() });
        for (index, mut value) in values.into_iter().enumerate() {
            value.drop_nulls();
            let document = |value, prefix| Document { value, file: file.clone(), index, prefix };
            if value["kind"].text().ends_with("List") && value["items"].is_array() {
                let items = value["items"].items_mut().iter_mut().enumerate();
                self.documents
                    .extend(items.map(|(position, item)| document(item.take(), format!("items[{position}]."))));
            } else {
                self.documents.push(document(value, String::new()));
            }
        }
        Ok(())
    }
}

fn expand(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut paths =
        std::fs::read_dir(path)?.map(|entry| entry.map(|entry| entry.path())).collect::<Result<Vec<_>, _>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)))
    });
    paths.sort();
    Ok(paths)
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = Vec::new();
    anyhow::ensure!(
        source.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 <= LARGEST_FILE,
        "it is larger than 256 MiB; split it"
    );
    Ok(bytes)
}

impl Document {
    /// Such as `SparkApplication/pi`.
    pub fn title(&self) -> String {
        let name = self.value["metadata"]["name"].as_str().or(self.value["metadata"]["generateName"].as_str());
        format!("{}/{}", self.value["kind"].as_str().unwrap_or("?"), name.unwrap_or("?"))
    }

    pub fn file(&self) -> &str {
        &self.file.name
    }

    /// The line of a field such as `spec.sparkConf[a.b]`, or of the nearest parent that is written.
    pub fn line(&self, field: &str) -> u64 {
        let outlines = self.file.outlines.get_or_init(|| manifests::documents(&self.file.text).unwrap_or_default());
        let Some(root) = outlines.get(self.index) else { return 1 };
        let (path, mut line, mut node) = (format!("{}{field}", self.prefix), root.referenced.line(), &root.value);
        let mut rest = path.as_str();
        while let Some((after, (at, child))) = node.step(rest) {
            (rest, line, node) = (after, *at, child);
        }
        line
    }
}

/// The keys or indexes below a YAML node, each with its line.
#[derive(Default)]
struct Outline(BTreeMap<String, (u64, Outline)>);

impl Outline {
    /// The rest of `path`, and the child that it begins with. A key can hold dots, so the longest
    /// one that fits is taken.
    fn step<'a>(&self, path: &'a str) -> Option<(&'a str, &(u64, Self))> {
        if let Some(path) = path.strip_prefix('[') {
            return path.rmatch_indices(']').find_map(|(end, _)| Some((&path[end + 1..], self.0.get(&path[..end])?)));
        }
        let path = path.trim_start_matches('.');
        let mut ends = [path.len()].into_iter().chain(path.rmatch_indices(['.', '[']).map(|(end, _)| end));
        ends.find_map(|end| Some((&path[end..], self.0.get(&path[..end])?)))
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Outline::default())
    }
}

macro_rules! leaves {
    ($($visit:ident: $scalar:ty),*) => {
        $(fn $visit<E>(self, _: $scalar) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        IgnoredAny.expecting(f)
    }

    leaves!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.insert(self.0.len().to_string(), (item.referenced.line(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.0.insert(key.value, (key.referenced.line(), value));
        }
        Ok(self)
    }
}
