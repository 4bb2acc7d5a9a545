//! Reading YAML and JSON as people save them, with the meaning that `kubectl` gives them.

use serde::de::DeserializeOwned;

/// Decodes a text file, honouring a byte order mark.
pub fn text(bytes: &[u8]) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err("the file is not UTF-8 text; save it as UTF-8".into()),
    }
}

/// Every document that is not empty.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, String> {
    let options = serde_saphyr::options! {
        // A snippet could show a secret.
        with_snippet: false,
        // As in YAML 1.1, which kubectl reads: `defaultMode: 0644`.
        legacy_octal_numbers: true,
        skip_null_documents: true,
        // These bound what aliases can expand to. Plain input is bounded by its size.
        budget: serde_saphyr::budget! {
            max_documents: usize::MAX,
            max_events: 1_000_000 + 2 * text.len(),
            max_nodes: 250_000 + text.len(),
            max_total_scalar_bytes: (64 << 20) + text.len(),
            max_depth: 64,
        },
    };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| error.to_string())
}
