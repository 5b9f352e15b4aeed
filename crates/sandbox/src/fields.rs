//! Text that is cheap to keep by the hundred thousand.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A string that objects, their events and the journal share.
pub type Text = Arc<str>;

/// A small map of names to values, held in one allocation. In JSON it is an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields(Text);

impl Fields {
    pub fn get(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.0.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn to_map(&self) -> BTreeMap<String, String> {
        form_urlencoded::parse(self.0.as_bytes()).into_owned().collect()
    }
}

impl From<BTreeMap<String, String>> for Fields {
    fn from(map: BTreeMap<String, String>) -> Self {
        Self(form_urlencoded::Serializer::new(String::new()).extend_pairs(map).finish().into())
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(form_urlencoded::parse(self.0.as_bytes()))
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(Self::from)
    }
}
