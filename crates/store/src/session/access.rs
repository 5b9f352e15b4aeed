//! Who may use the admin API, and the record of what they did.

use onceward_core::{Digest, Time, TxResult};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Conditions, Page, Paged, Session, from_json, to_json};
use crate::connection::{Row, damaged, values};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Admin,
    ReadOnly,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
}

/// A browser's session, or a link that can be exchanged for one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignIn {
    pub voucher: Voucher,
    /// The hash of its token against forged requests. A link has none.
    pub csrf: Option<Digest>,
    pub expires_at: Time,
}

/// The token that a sign-in lasts no longer than.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voucher {
    /// By its hash.
    Named(Digest),
    /// By a hash of it and the sign-in's own secret, since a person may have chosen it.
    Configured(Digest),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AdminAction {
    pub at: Time,
    /// The token's name.
    pub who: String,
    pub method: String,
    pub path: String,
    /// Absent while it is under way, and after a crash.
    pub status: Option<u16>,
    /// The request's body without its secrets, if it succeeded.
    pub details: Option<Value>,
    /// The name of what it was done to.
    #[serde(default)]
    pub subject: Option<String>,
    #[serde(default)]
    pub changes: Vec<Difference>,
    /// How far an action on many items got.
    #[serde(default)]
    pub items: Option<ItemCounts>,
    /// Why it was refused, or why the first of its items failed.
    #[serde(default)]
    pub refusal: Option<String>,
}

/// What is asked and neither succeeded nor failed was not reached, or was under way at a crash.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ItemCounts {
    pub asked: usize,
    pub succeeded: usize,
    pub failed: usize,
}

/// A field's old and new value. Null stands for none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub field: String,
    pub from: Value,
    pub to: Value,
}

impl AdminAction {
    pub fn begun(at: Time, who: String, method: String, path: String) -> Self {
        let (status, details, subject, items, refusal) = (None, None, None, None, None);
        Self {
            at,
            who,
            method,
            path,
            status,
            details,
            subject,
            changes: Vec::new(),
            items,
            refusal,
        }
    }
}

impl Difference {
    /// One for each innermost field. A list counts as one value.
    pub fn between(old: &Value, new: &Value) -> Vec<Self> {
        Self::under("", old, new)
    }

    fn under(path: &str, old: &Value, new: &Value) -> Vec<Self> {
        match (old, new) {
            _ if old == new => Vec::new(),
            (Value::Object(from), Value::Object(to)) => {
                let names = to.keys().chain(from.keys().filter(|name| !to.contains_key(*name)));
                let within = |name: &String| {
                    let [old, new] = [from, to].map(|side| side.get(name).unwrap_or(&Value::Null));
                    Self::under(format!("{path}.{name}").trim_start_matches('.'), old, new)
                };
                names.flat_map(within).collect()
            }
            _ => vec![Self { field: path.to_owned(), from: old.clone(), to: new.clone() }],
        }
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [from, to] = [&self.from, &self.to]
            .map(|own| if own.is_null() { "none".into() } else { own.to_string() });
        write!(f, "{} from {from} to {to}", self.field)
    }
}

fn paged<T: serde::de::DeserializeOwned>(mut row: Row) -> TxResult<Paged<T>> {
    Ok(Paged { cursor: row.take()?, item: from_json(row.take::<String>()?)? })
}

impl Session<'_> {
    /// Returns false if the name is taken. A revoked token keeps its name, so the record is clear.
    pub fn add_token(&mut self, hash: Digest, token: &Token) -> TxResult<bool> {
        let sql = "INSERT INTO tokens (hash, name, record) VALUES (?1, ?2, ?3)
                   ON CONFLICT (name) DO NOTHING";
        self.change(sql, values![hash, token.name.as_str(), to_json(token)?])
    }

    pub fn token(&mut self, hash: Digest) -> TxResult<Option<Token>> {
        let sql = "SELECT record FROM tokens WHERE hash = ?1";
        self.one::<String>(sql, values![hash])?.map(from_json).transpose()
    }

    /// Oldest first.
    pub fn tokens(&mut self) -> TxResult<Vec<Token>> {
        let records: Vec<String> = self.column("SELECT record FROM tokens ORDER BY seq", &[])?;
        records.iter().map(from_json).collect()
    }

    pub fn update_token(&mut self, token: &Token) -> TxResult<()> {
        let sql = "UPDATE tokens SET record = ?2 WHERE name = ?1";
        self.run(sql, values![token.name.as_str(), to_json(token)?])
    }

    pub fn add_sign_in(&mut self, hash: Digest, sign_in: &SignIn) -> TxResult<()> {
        let sql = "INSERT INTO sign_ins (hash, expires_at, record) VALUES (?1, ?2, ?3)";
        self.run(sql, values![hash, sign_in.expires_at, to_json(sign_in)?])
    }

    pub fn sign_in(&mut self, hash: Digest, now: Time) -> TxResult<Option<SignIn>> {
        let sql = "SELECT record FROM sign_ins WHERE hash = ?1 AND expires_at > ?2";
        self.one::<String>(sql, values![hash, now])?.map(from_json).transpose()
    }

    /// Returns whether it was there.
    pub fn end_sign_in(&mut self, hash: Digest) -> TxResult<bool> {
        self.change("DELETE FROM sign_ins WHERE hash = ?1", values![hash])
    }

    /// Returns its cursor.
    pub fn add_action(&mut self, action: &AdminAction) -> TxResult<i64> {
        let sql = "INSERT INTO actions (record) VALUES (?1) RETURNING seq";
        self.one(sql, values![to_json(action)?])?.ok_or_else(|| damaged("a new row has no number"))
    }

    pub fn update_action(&mut self, cursor: i64, action: &AdminAction) -> TxResult<()> {
        self.run("UPDATE actions SET record = ?2 WHERE seq = ?1", values![cursor, to_json(action)?])
    }

    pub fn actions(&mut self, page: Page) -> TxResult<Vec<Paged<AdminAction>>> {
        let select = "SELECT seq, record FROM actions WHERE TRUE";
        self.rows_of(&Conditions::default().page(select, page))?.into_iter().map(paged).collect()
    }
}
