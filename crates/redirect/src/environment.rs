//! The variables that a child will get.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;

use crate::Error;

const SECRET_PREFIXES: [&str; 5] = ["sk_live_", "sk_test_", "sk_org_", "rk_live_", "rk_test_"];
/// The shortest random part of a real secret.
const SECRET_LENGTH: usize = 24;

/// A child's whole environment. Changing it never changes this process's own.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn inherited() -> Self {
        std::env::vars_os().collect()
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.0.get(name.as_ref()).map(OsString::as_os_str)
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        self.0.remove(name.as_ref());
    }

    /// Removes each variable whose value holds a vendor's secret key or one of `others`.
    /// A word that `is_stand_in` only looks like a vendor's. Returns the variables' names, so that
    /// the user can be told.
    pub fn remove_secrets(
        &mut self,
        others: &[&str],
        is_stand_in: fn(&str) -> bool,
    ) -> Vec<OsString> {
        let is_secret = |_: &OsString, value: &mut OsString| {
            let value = value.to_string_lossy();
            let mut words = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            words.any(|word| {
                (holds_stripe_secret(word) || is_resend_secret(word)) && !is_stand_in(word)
            }) || others.iter().any(|other| !other.is_empty() && value.contains(other))
        };
        self.0.extract_if(.., is_secret).map(|(name, _)| name).collect()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    /// The value as text. Like the runtimes, this takes an empty variable for an unset one.
    pub(crate) fn text(&self, name: &'static str) -> Result<Option<&str>, Error> {
        let value = self.get(name).filter(|value| !value.is_empty());
        value.map(|value| value.to_str().ok_or(Error::NotUnicode(name))).transpose()
    }

    /// The first of `names` that is set, and its value.
    pub(crate) fn first(
        &self,
        names: &[&'static str],
    ) -> Result<Option<(&'static str, &str)>, Error> {
        for &name in names {
            if let Some(value) = self.text(name)? {
                return Ok(Some((name, value)));
            }
        }
        Ok(None)
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// Names only, since values may be secret.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// A prefix inside a word, as in `task_test_1`, counts only if a whole key follows it.
fn holds_stripe_secret(value: &str) -> bool {
    SECRET_PREFIXES.iter().flat_map(|prefix| value.match_indices(prefix)).any(|(start, prefix)| {
        let (before, rest) = value.split_at(start);
        let random_part = rest.bytes().skip(prefix.len()).take_while(u8::is_ascii_alphanumeric);
        !before.ends_with(char::is_alphabetic) || random_part.count() >= SECRET_LENGTH
    })
}

/// `re_`, an id, `_` and a random part. A Stripe refund's id has no second `_`.
fn is_resend_secret(word: &str) -> bool {
    let parts = word.strip_prefix("re_").and_then(|rest| rest.split_once('_'));
    parts.is_some_and(|(_, random)| random.len() >= SECRET_LENGTH && !random.contains('_'))
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    #[test]
    fn secrets_are_found_inside_values_and_ordinary_words_are_not() {
        let encoded = format!("key%3Dsk_live_{}", "a1".repeat(12));
        let resend = format!("smtp://resend:re_a1B2c3D4_{}@host", "a1".repeat(12));
        for (value, removed) in [
            (resend.as_str(), true),
            ("re_3MtwBwLkdIwHu7ix28a3tqPa", false),
            ("re_run_the_nightly_billing_job_again", false),
            ("sk_live_1", true),
            ("sk_test_1", true),
            ("sk_org_live_1", true),
            ("rk_live_1", true),
            (r#"{"stripe":{"key":"rk_test_1"}}"#, true),
            ("-Xmx1g -Dstripe.key=sk_test_1", true),
            (&encoded, true),
            ("Bearer admin-token", true),
            ("/builds/task_test_1/network_live_eu/bin", false),
            ("pk_live_1", false),
            ("vault_key_1", false),
            ("key=rk_live_scoped", false),
            ("rk_live_scoped,rk_live_1", true),
            ("", false),
        ] {
            let mut environment = Environment::from_iter([("NAME", value)]);
            let names =
                environment.remove_secrets(&["admin-token", ""], |word| word == "rk_live_scoped");
            assert_eq!(names == ["NAME"], removed, "{value}");
            assert_eq!(environment.get("NAME").is_none(), removed, "{value}");
        }
    }

    #[test]
    fn a_value_that_is_not_unicode_is_searched_too() {
        let value = OsString::from_vec(b"\xff sk_live_1".to_vec());
        assert_eq!(
            Environment::from_iter([("NAME", value)]).remove_secrets(&[], |_| false),
            ["NAME"]
        );
    }
}
