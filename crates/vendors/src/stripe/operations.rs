//! The operation table. Its rows are in `operations.txt`.

use std::{borrow::Cow, collections::BTreeMap, sync::LazyLock};

const ROWS: &str = include_str!("operations.txt");

/// By method and the two segments that start the path.
static TABLE: LazyLock<BTreeMap<[&str; 3], Vec<Operation>>> = LazyLock::new(|| {
    let mut table = BTreeMap::<_, Vec<_>>::new();
    for operation in rows().filter_map(Operation::parse) {
        if let [version, resource, ..] = *operation.segments {
            table.entry([operation.method, version, resource]).or_default().push(operation);
        }
    }
    table
});

/// The greatest that applies to a request is its class.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Read,
    Write,
    Priced(Priced),
    Unpriced,
    Sensitive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priced {
    Charge,
    ChargeCapture,
    IntentCreate,
    IntentUpdate,
    IntentConfirm,
    IntentCapture,
    IntentCancel,
    Refund,
    Transfer,
    Payout,
}

#[derive(Debug)]
pub(super) struct Operation {
    method: &'static str,
    segments: Vec<&'static str>,
    pub name: &'static str,
    pub class: Class,
    /// Top-level parameters that give a request another class.
    pub with_parameter: Vec<(&'static str, Class)>,
}

impl Class {
    fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "read" => Self::Read,
            "write" => Self::Write,
            "unpriced" => Self::Unpriced,
            "sensitive" => Self::Sensitive,
            "charge" => Self::Priced(Priced::Charge),
            "charge_capture" => Self::Priced(Priced::ChargeCapture),
            "intent_create" => Self::Priced(Priced::IntentCreate),
            "intent_update" => Self::Priced(Priced::IntentUpdate),
            "intent_confirm" => Self::Priced(Priced::IntentConfirm),
            "intent_capture" => Self::Priced(Priced::IntentCapture),
            "intent_cancel" => Self::Priced(Priced::IntentCancel),
            "refund" => Self::Priced(Priced::Refund),
            "transfer" => Self::Priced(Priced::Transfer),
            "payout" => Self::Priced(Priced::Payout),
            _ => return None,
        })
    }
}

impl Operation {
    fn parse(row: &'static str) -> Option<Self> {
        let mut cells = row.split_whitespace();
        let (method, path, name) = (cells.next()?, cells.next()?, cells.next()?);
        let class = Class::parse(cells.next()?)?;
        let rule = |rule: &'static str| {
            rule.split_once('=').and_then(|(name, class)| Some((name, Class::parse(class)?)))
        };
        let with_parameter =
            cells.flat_map(|cell| cell.split(',')).map(rule).collect::<Option<_>>()?;
        Some(Self {
            method,
            segments: path.split('/').skip(1).collect(),
            name,
            class,
            with_parameter,
        })
    }

    /// The id of the first object that the path names.
    pub(super) fn id_in<'a>(&self, path: &'a [Cow<'_, str>]) -> Option<&'a str> {
        self.segments.iter().zip(path).find(|(own, _)| **own == "{}").map(|(_, id)| id.as_ref())
    }
}

fn rows() -> impl Iterator<Item = &'static str> {
    ROWS.lines().filter(|row| !row.trim().is_empty() && !row.starts_with('#'))
}

pub(super) fn all() -> impl Iterator<Item = &'static Operation> {
    TABLE.values().flatten()
}

/// Where two rows match, the one whose literal segment comes first is meant.
pub(super) fn find(method: &str, path: &[Cow<'_, str>]) -> Option<&'static Operation> {
    let method = ["GET", "POST", "DELETE"].into_iter().find(|known| *known == method)?;
    let [version, resource, ..] = path else { return None };
    let (_, rows) = TABLE.iter().find(|(start, _)| **start == [method, version, resource])?;
    let matches = |row: &&Operation| {
        row.segments.len() == path.len()
            && row.segments.iter().zip(path).all(|(own, given)| *own == "{}" || own == given)
    };
    rows.iter()
        .filter(matches)
        .min_by_key(|row| row.segments.iter().map(|s| *s == "{}").collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_parses_and_is_found_by_its_own_path() {
        assert_eq!(all().count(), rows().count());
        for row in all() {
            let path: Vec<Cow<'_, str>> =
                row.segments.iter().map(|s| s.replace("{}", "x_1").into()).collect();
            assert!(std::ptr::eq(find(row.method, &path).unwrap(), row), "{row:?}");
        }
    }
}
