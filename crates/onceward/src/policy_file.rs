//! Policies in a TOML file, and how they differ from what a server has.

use std::{collections::BTreeMap, ops::Range};

use anyhow::{Result, ensure};
use onceward_core::{Cap, Duplicates, Policy};
use onceward_server::{
    api::{AccountView, Difference, KeyStatus, KeyView},
    checks,
};
use onceward_vendors::Vendor;
use serde::Serialize;
use serde_json::json;
use toml::Spanned;

use crate::policy_text::{Section, Text};

struct WrittenKey<'a> {
    account: Option<Spanned<String>>,
    parent: Option<Spanned<String>>,
    /// With only the policy left in it.
    section: Section<'a>,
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

struct Planner<'a> {
    text: Text<'a>,
    accounts: &'a [AccountView],
    /// The server's live keys, as the changes so far leave them.
    keys: BTreeMap<String, Wanted>,
}

/// An error names the line of the mistake. What the file does not name is left alone.
pub(crate) fn plan(text: &str, accounts: &[AccountView], keys: &[KeyView]) -> Result<Vec<Change>> {
    let text = Text(text.trim_start_matches('\u{feff}'));
    let live = keys
        .iter()
        .filter(|key| matches!(key.status, KeyStatus::Active | KeyStatus::Stopped))
        .cloned();
    let keys = live.map(|KeyView { name, account, parent, policy, .. }| {
        (name, Wanted { account, parent, policy })
    });
    let mut planner = Planner { text, accounts, keys: keys.collect() };
    let [written_accounts, key_sections] = text.sections()?;
    ensure!(
        !(written_accounts.is_empty() && key_sections.is_empty()),
        "it names no key or account; add a `[keys.NAME]` or an `[accounts.NAME]` table"
    );
    let mut changes =
        written_accounts.iter().map(|own| planner.account(own)).collect::<Result<Vec<_>>>()?;
    let mut written = BTreeMap::new();
    for mut section in key_sections {
        let [account, parent] = text.owners(&mut section)?;
        written.insert(section.name.clone(), WrittenKey { account, parent, section });
    }
    let ancestors = |key: &WrittenKey<'_>| {
        let parents =
            std::iter::successors(key.parent.as_ref(), |name| written.get(*name)?.parent.as_ref());
        parents.take(written.len()).count()
    };
    let mut in_order: Vec<_> = written.iter().collect();
    in_order.sort_by_key(|(_, key)| ancestors(key));
    for (name, key) in in_order {
        changes.push(planner.key(name, key)?);
    }
    changes.retain(|change| !change.differences.is_empty());
    Ok(changes)
}

impl<'a> Planner<'a> {
    fn account_named(
        &self,
        name: &str,
        span: Range<usize>,
    ) -> Result<(&AccountView, &'static dyn Vendor)> {
        let missing = || {
            self.text.at(
                span,
                format!("there is no account `{name}`; add it with `onceward accounts add`"),
            )
        };
        let account =
            self.accounts.iter().find(|account| account.name == name).ok_or_else(missing)?;
        Ok((account, onceward_vendors::named(&account.vendor)?))
    }

    fn account(&self, section: &Section<'a>) -> Result<Change> {
        let (old, vendor) = self.account_named(section.name.get_ref(), section.name.span())?;
        let caps = self.text.caps(section, |policy| checks::policy(policy, vendor))?;
        let differences = Difference::between(&json!({"caps": old.caps}), &json!({"caps": caps}));
        Ok(Change { name: old.name.clone(), action: Action::SetAccountCaps { caps }, differences })
    }

    fn key(&mut self, name: &Spanned<String>, written: &WrittenKey<'a>) -> Result<Change> {
        let wanted = self.wanted(name, written)?;
        let shown = |Wanted { policy, parent, .. }: &Wanted| match parent {
            Some(_) => json!(Policy { duplicates: Duplicates::default(), ..policy.clone() }),
            None => json!(policy),
        };
        let (differences, action) = match self.keys.insert(name.get_ref().clone(), wanted.clone()) {
            Some(old) if (&old.account, &old.parent) != (&wanted.account, &wanted.parent) => {
                return Err(self.text.at(
                    name.span(),
                    "a key keeps its account and its parent; revoke it, or use another name",
                ));
            }
            Some(old) => {
                (Difference::between(&shown(&old), &shown(&wanted)), Action::ChangeKey(wanted))
            }
            None => {
                let owners = json!({"account": wanted.account, "parent": wanted.parent});
                let owners = Difference::between(&json!({}), &owners);
                let rest = Difference::between(&json!(Policy::default()), &shown(&wanted));
                (owners.into_iter().chain(rest).collect(), Action::CreateKey(wanted))
            }
        };
        Ok(Change { name: name.get_ref().clone(), action, differences })
    }

    fn wanted(&self, name: &Spanned<String>, written: &WrittenKey<'a>) -> Result<Wanted> {
        let find = |parent: &Spanned<String>| {
            let missing = || {
                self.text.at(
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
        let (account, vendor) =
            match (&written.account, parent, written.section.place_of("duplicates")) {
                (Some(account), None, _) => {
                    self.account_named(account.get_ref(), account.span())?
                }
                (None, Some((_, parent)), None) => {
                    self.account_named(&parent.account, name.span())?
                }
                (None, Some(_), Some(span)) => {
                    return Err(self.text.at(span, "a child judges duplicates as its parent does"));
                }
                _ => {
                    return Err(self
                        .text
                        .at(name.span(), "a key has an `account` or a `parent`, and not both"));
                }
            };
        let check = |policy: &Policy| {
            checks::policy(policy, vendor)?;
            parent.map_or(Ok(()), |(name, own)| {
                checks::narrows(&policy.allow, &own.policy.allow, name)
            })
        };
        let patch = self.text.patch(&written.section, check)?;
        // A file that gives no list never widens a key that exists.
        let is_open =
            self.keys.get(name.get_ref()).is_none_or(|old| old.policy.allows_everything());
        let mode = patch.duplicates.as_ref().filter(|_| is_open).map(|own| own.mode);
        let parents = parent.map(|(_, own)| &own.policy);
        let policy =
            patch.onto(checks::starting_policy(vendor, parents, mode.unwrap_or_default())?);
        check(&policy).map_err(|why| self.text.at(name.span(), why))?;
        Ok(Wanted {
            account: account.name.clone(),
            parent: parent.map(|(name, _)| name.clone()),
            policy,
        })
    }
}
