//! Policies in a TOML file, and how they differ from what a server has.

use std::{collections::BTreeMap, ops::Range};

use anyhow::{Result, anyhow, ensure};
use onceward_core::{Breaker, Cap, Duplicates, Invalid, Pattern, Policy, Rate, Scope, Threshold};
use onceward_server::{
    api::{AccountView, KeyStatus, KeyView},
    checks,
};
use onceward_vendors::Vendor;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toml::Spanned;

/// Of a list. It is read by itself, so that a mistake in it has its own line and not the list's.
type Entry = Spanned<toml::Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    accounts: BTreeMap<Spanned<String>, WrittenAccount>,
    #[serde(default)]
    keys: BTreeMap<Spanned<String>, WrittenKey>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAccount {
    caps: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenKey {
    account: Option<Spanned<String>>,
    parent: Option<Spanned<String>>,
    allow: Option<Vec<Entry>>,
    caps: Vec<Entry>,
    duplicates: Option<Spanned<Duplicates>>,
    scope: Option<Spanned<Scope>>,
    #[serde(default)]
    approval_above: Vec<Threshold>,
    rate_limit: Option<Rate>,
    breaker: Option<Breaker>,
}

/// One thing to do, in an order in which parents come before their children.
#[derive(Serialize)]
pub(crate) struct Change {
    pub name: String,
    #[serde(flatten)]
    pub action: Action,
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(crate) enum Action {
    SetAccountCaps { caps: Vec<Cap> },
    CreateKey(Wanted),
    ChangeKey(Wanted),
}

#[derive(Clone, Serialize)]
pub(crate) struct Wanted {
    pub account: String,
    pub parent: Option<String>,
    pub policy: Policy,
}

#[derive(Serialize)]
pub(crate) struct Difference {
    pub field: String,
    pub from: Value,
    pub to: Value,
}

struct Planner<'a> {
    text: &'a str,
    accounts: &'a [AccountView],
    /// The server's live keys, as the changes so far leave them.
    keys: BTreeMap<String, Wanted>,
}

/// An error names the line of the mistake. What the file does not name is left alone.
pub(crate) fn plan(text: &str, accounts: &[AccountView], keys: &[KeyView]) -> Result<Vec<Change>> {
    let text = text.trim_start_matches('\u{feff}');
    let live = keys
        .iter()
        .filter(|key| matches!(key.status, KeyStatus::Active | KeyStatus::Stopped))
        .cloned();
    let keys = live.map(|KeyView { name, account, parent, policy, .. }| {
        (name, Wanted { account, parent, policy })
    });
    let mut planner = Planner { text, accounts, keys: keys.collect() };
    let written: Written = toml::from_str(text)
        .map_err(|error| planner.at(error.span().unwrap_or_default(), error.message()))?;
    ensure!(
        !(written.accounts.is_empty() && written.keys.is_empty()),
        "it names no key or account; add a `[keys.NAME]` or an `[accounts.NAME]` table"
    );
    let mut changes = Vec::new();
    for (name, account) in &written.accounts {
        changes.push(planner.account(name, account)?);
    }
    let ancestors = |key: &WrittenKey| {
        let parent_of = |key: &&WrittenKey| written.keys.get(key.parent.as_ref()?);
        std::iter::successors(Some(key), parent_of).take(written.keys.len() + 1).count()
    };
    let mut in_order: Vec<_> = written.keys.iter().collect();
    in_order.sort_by_key(|(_, key)| ancestors(key));
    for (name, key) in in_order {
        changes.push(planner.key(name, key)?);
    }
    changes.retain(|change| !change.differences.is_empty());
    Ok(changes)
}

impl Planner<'_> {
    fn at(&self, span: Range<usize>, problem: impl std::fmt::Display) -> anyhow::Error {
        let number = self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
        anyhow!(
            "line {}: {problem}\n  {}",
            number + 1,
            self.text.lines().nth(number).unwrap_or_default().trim()
        )
    }

    fn checked<T: Clone>(
        &self,
        all: &[Spanned<T>],
        check: impl Fn(&T) -> Result<(), Invalid>,
    ) -> Result<Vec<T>> {
        let one = |item: &Spanned<T>| {
            check(item.get_ref())
                .map(|()| item.get_ref().clone())
                .map_err(|why| self.at(item.span(), why))
        };
        all.iter().map(one).collect()
    }

    fn entries<T: Clone + DeserializeOwned>(
        &self,
        all: &[Entry],
        check: impl Fn(&T) -> Result<(), Invalid>,
    ) -> Result<Vec<T>> {
        let read = |entry: &Entry| {
            let value = entry.get_ref().clone().try_into();
            let value =
                value.map_err(|why: toml::de::Error| self.at(entry.span(), why.message()))?;
            Ok(Spanned::new(entry.span(), value))
        };
        self.checked(&all.iter().map(read).collect::<Result<Vec<_>>>()?, check)
    }

    fn caps(&self, caps: &[Entry], vendor: &dyn Vendor) -> Result<Vec<Cap>> {
        self.entries(caps, |cap| checks::caps(std::slice::from_ref(cap), vendor))
    }

    fn account_named(
        &self,
        name: &str,
        span: Range<usize>,
    ) -> Result<(&AccountView, &'static dyn Vendor)> {
        let missing = || {
            self.at(
                span,
                format!("there is no account `{name}`; add it with `onceward accounts add`"),
            )
        };
        let account =
            self.accounts.iter().find(|account| account.name == name).ok_or_else(missing)?;
        Ok((account, onceward_vendors::named(&account.vendor)?))
    }

    fn account(&self, name: &Spanned<String>, written: &WrittenAccount) -> Result<Change> {
        let (old, vendor) = self.account_named(name.get_ref(), name.span())?;
        let caps = self.caps(&written.caps, vendor)?;
        let differences = differences("", &json!({"caps": old.caps}), &json!({"caps": caps}));
        Ok(Change { name: old.name.clone(), action: Action::SetAccountCaps { caps }, differences })
    }

    fn key(&mut self, name: &Spanned<String>, written: &WrittenKey) -> Result<Change> {
        let wanted = self.wanted(name, written)?;
        let shown = |Wanted { policy, parent, .. }: &Wanted| match parent {
            Some(_) => json!(Policy { duplicates: Duplicates::default(), ..policy.clone() }),
            None => json!(policy),
        };
        let (differences, action) = match self.keys.insert(name.get_ref().clone(), wanted.clone()) {
            Some(old) if (&old.account, &old.parent) != (&wanted.account, &wanted.parent) => {
                return Err(self.at(
                    name.span(),
                    "a key keeps its account and its parent; revoke it, or use another name",
                ));
            }
            Some(old) => {
                (differences("", &shown(&old), &shown(&wanted)), Action::ChangeKey(wanted))
            }
            None => {
                let owners = json!({"account": wanted.account, "parent": wanted.parent});
                let owners = differences("", &json!({}), &owners);
                let rest = differences("", &json!(Policy::default()), &shown(&wanted));
                (owners.into_iter().chain(rest).collect(), Action::CreateKey(wanted))
            }
        };
        Ok(Change { name: name.get_ref().clone(), action, differences })
    }

    fn wanted(&self, name: &Spanned<String>, written: &WrittenKey) -> Result<Wanted> {
        let find = |parent: &Spanned<String>| {
            let missing = || {
                self.at(
                    parent.span(),
                    format!("there is no key `{parent}`, or it is its own ancestor"),
                )
            };
            self.keys
                .get_key_value(parent.get_ref())
                .filter(|(own, _)| *own != name.get_ref())
                .ok_or_else(missing)
        };
        let parent = written.parent.as_ref().map(find).transpose()?;
        let (account, vendor) = match (&written.account, parent, &written.duplicates) {
            (Some(account), None, _) => self.account_named(account.get_ref(), account.span())?,
            (None, Some((_, parent)), None) => self.account_named(&parent.account, name.span())?,
            (None, Some(_), Some(own)) => {
                return Err(self.at(own.span(), "a child judges duplicates as its parent does"));
            }
            _ => {
                return Err(
                    self.at(name.span(), "a key has an `account` or a `parent`, and not both")
                );
            }
        };
        let check = |pattern: &Pattern| {
            let narrows = |(name, parent): (&String, &Wanted)| {
                checks::narrows(std::slice::from_ref(pattern), &parent.policy.allow, name)
            };
            checks::pattern(pattern, vendor).and(parent.map_or(Ok(()), narrows))
        };
        let allow = match (&written.allow, parent) {
            (Some(allow), _) => self.entries(allow, check)?,
            (None, Some((_, parent))) => parent.policy.allow.clone(),
            (None, None) => vendor
                .default_allow()
                .iter()
                .map(|pattern| pattern.parse())
                .collect::<Result<_, _>>()?,
        };
        let only = |policy: Policy| checks::policy(&policy, vendor);
        let policy = Policy {
            allow,
            caps: self.caps(&written.caps, vendor)?,
            duplicates: self
                .checked(written.duplicates.as_slice(), |own| {
                    only(Policy { duplicates: own.clone(), ..Policy::default() })
                })?
                .pop()
                .unwrap_or_default(),
            scope: self
                .checked(written.scope.as_slice(), |own| {
                    only(Policy { scope: own.clone(), ..Policy::default() })
                })?
                .pop()
                .unwrap_or_default(),
            approval_above: written.approval_above.clone(),
            rate_limit: written.rate_limit,
            breaker: written.breaker,
        };
        checks::policy(&policy, vendor).map_err(|why| self.at(name.span(), why))?;
        Ok(Wanted {
            account: account.name.clone(),
            parent: parent.map(|(name, _)| name.clone()),
            policy,
        })
    }
}

fn differences(path: &str, old: &Value, new: &Value) -> Vec<Difference> {
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Object(from), Value::Object(to)) => {
            let names = to.keys().chain(from.keys().filter(|name| !to.contains_key(*name)));
            let within = |name: &String| {
                let [old, new] = [from, to].map(|side| side.get(name).unwrap_or(&Value::Null));
                differences(format!("{path}.{name}").trim_start_matches('.'), old, new)
            };
            names.flat_map(within).collect()
        }
        _ => vec![Difference { field: path.to_owned(), from: old.clone(), to: new.clone() }],
    }
}
