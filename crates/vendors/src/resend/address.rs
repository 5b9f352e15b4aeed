//! The one mailbox that a string names.

use serde_json::Value;

const MOST_BYTES: usize = 1_000;

/// The bare addresses, in lower case, of a field that is null, a string or a list of strings.
/// Nothing if a string could be read as anything but one address.
pub(super) fn all(field: &Value) -> Option<Vec<String>> {
    let listed = match field {
        Value::Null => &[],
        Value::Array(items) => items.as_slice(),
        one => std::slice::from_ref(one),
    };
    listed.iter().filter(|item| *item != "").map(|item| bare(item.as_str()?)).collect()
}

fn bare(written: &str) -> Option<String> {
    let written = Some(written.trim()).filter(|own| own.len() <= MOST_BYTES)?;
    let named = written.strip_suffix('>').and_then(|rest| rest.split_once('<'));
    let (name, address) = named.unwrap_or(("", written));
    let (local, domain) = address.trim().split_once('@')?;
    let hides_another =
        name.contains('>') || (name.contains('@') && name.contains([',', ';', ':', '(']));
    let is_one = !hides_another
        && !written.contains(char::is_control)
        && !local.is_empty()
        && !local.contains(|c: char| c.is_whitespace() || "<>()[],;:\"\\".contains(c))
        && !local.contains("=?")
        && domain.split('.').all(|label| {
            !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-')
        });
    is_one.then(|| format!("{local}@{domain}").to_lowercase())
}
