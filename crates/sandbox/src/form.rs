//! Form-encoded parameters, decoded so that their order and their escaping do not matter.

use std::collections::BTreeMap;

use crate::fields::Fields;

pub(crate) const MAX_PARAMETERS: usize = 5_000;

/// Flat names, such as `metadata[order]`, and their values.
#[derive(Clone, Default)]
pub(crate) struct Form(BTreeMap<String, String>);

impl FromIterator<(String, String)> for Form {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Form {
    /// The last of a repeated name wins, so the body beats the query. `None` past the limit.
    pub(crate) fn parse(query: &str, body: &[u8]) -> Option<Self> {
        let mut values = BTreeMap::new();
        let mut list_lengths = BTreeMap::<String, usize>::new();
        let mut pairs =
            form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(body));
        for (name, value) in pairs.by_ref().take(MAX_PARAMETERS) {
            let name = match name.strip_suffix("[]") {
                Some(list) => {
                    let length = list_lengths.entry(list.to_owned()).or_default();
                    *length += 1;
                    format!("{list}[{}]", *length - 1)
                }
                None => name.into_owned(),
            };
            values.insert(name, value.into_owned());
        }
        pairs.next().is_none().then_some(Self(values))
    }

    /// The value as sent. An empty one asks to clear the field.
    pub(crate) fn raw(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The value, unless it is empty: some SDKs send a null that way.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    /// The `key` and value of each `parent[key]`.
    pub(crate) fn children(&self, parent: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(move |(name, value)| {
            let key = name.strip_prefix(parent)?.strip_prefix('[')?.strip_suffix(']')?;
            Some((key, value.as_str()))
        })
    }

    /// What stands under `parent`, as a form of its own: `parent[a][b]` becomes `a[b]`.
    pub(crate) fn under(&self, parent: &str) -> Self {
        let lifted = |(name, value): (&String, &String)| {
            let (first, rest) = name.strip_prefix(parent)?.strip_prefix('[')?.split_once(']')?;
            Some((format!("{first}{rest}"), value.clone()))
        };
        self.0.iter().filter_map(lifted).collect()
    }

    /// Each element of a list of objects, in the order of their indexes.
    pub(crate) fn each(&self, list: &str) -> Vec<Self> {
        let all = self.under(list);
        let mut places: Vec<&str> = all.top_names().collect();
        places.sort_by_key(|place| (place.len(), *place));
        places.dedup();
        places.into_iter().map(|place| all.under(place)).collect()
    }

    pub(crate) fn to_map(&self) -> BTreeMap<String, String> {
        self.0.clone()
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.insert(name.to_owned(), value.to_string());
        self
    }

    /// Each name up to its first bracket.
    pub(crate) fn top_names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|name| name.split('[').next())
    }

    /// Stands for the parameters where they are only compared, so that no card number is kept.
    pub(crate) fn digest(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        for part in self.0.iter().flat_map(|(name, value)| [name, value]) {
            hasher.update(&part.len().to_le_bytes()).update(part.as_bytes());
        }
        hasher.finalize()
    }

    /// The parameters without card numbers, security codes and bank account numbers.
    pub(crate) fn masked(&self) -> Fields {
        let pairs = self.0.iter().map(|(name, value)| {
            let secret = !name.starts_with("metadata[")
                && name
                    .split(['[', ']'])
                    .any(|part| ["number", "cvc", "account_number"].contains(&part));
            (name.clone(), if secret { "****".to_owned() } else { value.clone() })
        });
        pairs.collect::<BTreeMap<_, _>>().into()
    }
}
