//! Reads a policy file's parts, so that each mistake is reported with its own line.

use std::{fmt::Display, ops::Range};

use anyhow::{Result, anyhow};
use onceward_core::{Cap, Invalid, Policy, PolicyPatch};
use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue, ValueDeserializer},
};

type Part<'a> = Spanned<DeValue<'a>>;

/// What a key's table has beside its policy.
const OWNERS: [&str; 2] = ["account", "parent"];

#[derive(Clone, Copy)]
pub(crate) struct Text<'a>(pub &'a str);

/// A `[keys.NAME]` or an `[accounts.NAME]`.
pub(crate) struct Section<'a> {
    pub name: Spanned<String>,
    fields: DeTable<'a>,
}

impl<'a> Text<'a> {
    pub(crate) fn at(self, span: Range<usize>, problem: impl Display) -> anyhow::Error {
        let number = self.0.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
        let line = self.0.lines().nth(number).unwrap_or_default().trim();
        anyhow!("line {}: {problem}\n  {line}", number + 1)
    }

    fn error(self, span: Range<usize>, error: &toml::de::Error) -> anyhow::Error {
        let problem = PolicyPatch::also_expecting(error.message(), &OWNERS);
        self.at(error.span().unwrap_or(span), problem)
    }

    fn read<T: DeserializeOwned>(self, part: Part<'a>) -> Result<T> {
        let span = part.span();
        T::deserialize(ValueDeserializer::from(part)).map_err(|error| self.error(span, &error))
    }

    /// Those of `accounts`, and those of `keys`.
    pub(crate) fn sections(self) -> Result<[Vec<Section<'a>>; 2]> {
        let whole = DeTable::parse(self.0).map_err(|error| self.error(0..0, &error))?;
        let [mut accounts, mut keys] = [Vec::new(), Vec::new()];
        for (kind, part) in whole.into_inner() {
            let sections = match kind.get_ref().as_ref() {
                "accounts" => &mut accounts,
                "keys" => &mut keys,
                other => {
                    let problem = format!("unknown field `{other}`, expected `accounts` or `keys`");
                    return Err(self.at(kind.span(), problem));
                }
            };
            for (name, part) in self.table(part)? {
                let name = Spanned::new(name.span(), name.into_inner().into_owned());
                sections.push(Section { name, fields: self.table(part)? });
            }
        }
        Ok([accounts, keys])
    }

    fn table(self, part: Part<'a>) -> Result<DeTable<'a>> {
        match (part.span(), part.into_inner()) {
            (_, DeValue::Table(table)) => Ok(table),
            (span, _) => Err(self.at(span, "expected a table, such as `[keys.NAME]`")),
        }
    }

    /// Takes a key's `account` and `parent` out of its section.
    pub(crate) fn owners(self, section: &mut Section<'a>) -> Result<[Option<Spanned<String>>; 2]> {
        let [account, parent] =
            OWNERS.map(|name| section.fields.remove(name).map(|own| self.read(own)));
        // So that a misspelt `account` is reported as that, and not as a key that has none.
        self.patch(section, |_| Ok(()))?;
        Ok([account.transpose()?, parent.transpose()?])
    }

    /// An account's section has nothing else.
    pub(crate) fn caps(
        self,
        section: &Section<'a>,
        check: impl Fn(&Policy) -> Result<(), Invalid>,
    ) -> Result<Vec<Cap>> {
        match section.fields.keys().find(|name| name.get_ref() != "caps") {
            Some(name) => {
                Err(self.at(name.span(), format!("unknown field `{name}`, expected `caps`")))
            }
            None => Ok(self.patch(section, check)?.onto(Policy::default()).caps),
        }
    }

    /// `check` is first given each field by itself, and each entry of a list by itself.
    pub(crate) fn patch(
        self,
        section: &Section<'a>,
        check: impl Fn(&Policy) -> Result<(), Invalid>,
    ) -> Result<PolicyPatch> {
        for (name, part) in &section.fields {
            for alone in entries(part) {
                let span = alone.span();
                let table = DeValue::Table(DeTable::from_iter([(name.clone(), alone)]));
                let patch: PolicyPatch = self.read(Spanned::new(span.clone(), table))?;
                check(&patch.onto(Policy::default())).map_err(|why| self.at(span, why))?;
            }
        }
        let patch: PolicyPatch = self.read(section.whole())?;
        match patch.caps {
            Some(_) => Ok(patch),
            None => Err(self.at(section.name.span(), "missing field `caps`")),
        }
    }
}

impl<'a> Section<'a> {
    fn whole(&self) -> Part<'a> {
        Spanned::new(self.name.span(), DeValue::Table(self.fields.clone()))
    }

    pub(crate) fn place_of(&self, field: &str) -> Option<Range<usize>> {
        self.fields.get(field).map(Spanned::span)
    }
}

/// A list of one for each entry of a list. A table gives those of its lists, and then itself.
fn entries<'a>(part: &Part<'a>) -> Vec<Part<'a>> {
    let alone = |entry: &Part<'a>| {
        Spanned::new(entry.span(), DeValue::Array([entry.clone()].into_iter().collect()))
    };
    match part.get_ref() {
        DeValue::Array(list) => list.iter().map(alone).collect(),
        DeValue::Table(table) => {
            let lists = table.iter().filter(|(_, own)| own.get_ref().is_array());
            let within = lists.flat_map(|(name, list)| {
                entries(list).into_iter().map(|one| {
                    Spanned::new(
                        one.span(),
                        DeValue::Table(DeTable::from_iter([(name.clone(), one)])),
                    )
                })
            });
            within.chain([part.clone()]).collect()
        }
        _ => vec![part.clone()],
    }
}
