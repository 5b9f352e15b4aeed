//! The crate's modules use each other in one direction.

use std::{
    fs,
    path::{Path, PathBuf},
};

const LAYERS: &[&str] =
    &["values", "access", "calls", "records", "storage", "ledger", "rule", "machine"];

/// At any depth, but for the folders of tests, which may use the whole crate.
fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(_) if path.ends_with("tests") => Vec::new(),
        Ok(entries) => entries.flatten().flat_map(|entry| sources(entry.path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn a_module_uses_only_those_before_it() {
    let import = regex::Regex::new(r"(?m)^use crate::([^;]*);").unwrap();
    let inner = regex::Regex::new(r"::\s*(\{[^{}]*\}|\w+)").unwrap();
    let (mut checked, mut nested) = (0, 0);
    for (place, layer) in LAYERS.iter().enumerate() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer);
        for path in sources(folder.clone()) {
            let source = fs::read_to_string(&path).unwrap();
            for found in import.captures_iter(&source) {
                // Each pass strips the innermost braces.
                let modules = (0..3)
                    .fold(found[1].to_owned(), |text, _| inner.replace_all(&text, "").into_owned());
                for module in modules.split(|c: char| !c.is_alphanumeric()) {
                    let is_earlier = module.is_empty() || LAYERS[..=place].contains(&module);
                    assert!(is_earlier, "{} uses `{module}`", path.display());
                    checked += 1;
                    nested += usize::from(path.parent() != Some(&folder));
                }
            }
        }
    }
    assert!(checked > 50 && nested > 10, "the imports were not found");
}
