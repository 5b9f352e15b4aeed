//! The crate's modules use each other in one direction.

use std::{fs, path::Path};

const LAYERS: &[&str] =
    &["values", "access", "calls", "records", "storage", "ledger", "rule", "machine"];

#[test]
fn a_module_uses_only_those_before_it() {
    let import = regex::Regex::new(r"(?m)^use crate::([^;]*);").unwrap();
    let inner = regex::Regex::new(r"::\s*(\{[^{}]*\}|\w+)").unwrap();
    let mut checked = 0;
    for (place, layer) in LAYERS.iter().enumerate() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer);
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let source = if path.is_file() { fs::read_to_string(&path).unwrap() } else { continue };
            for found in import.captures_iter(&source) {
                let modules = inner.replace_all(&found[1], "");
                for module in modules.split(|c: char| !c.is_alphanumeric()) {
                    let is_earlier = module.is_empty() || LAYERS[..=place].contains(&module);
                    assert!(is_earlier, "{} uses `{module}`", path.display());
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 50, "the imports were not found");
}
