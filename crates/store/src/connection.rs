//! All that a database has to do. Statements number their parameters as `?1`.

use std::borrow::Cow;

use onceward_core::{
    AccountId, CallId, ClaimId, Digest, ItemId, KeyId, NodeId, StoreError, Time, TxResult,
};

use crate::{Lock, batched::Batched, desk::Want};

/// What a session asks of the database, or of the desk that stands in for it.
pub(crate) trait Sql {
    /// Returns how many rows changed.
    fn execute(&mut self, sql: &str, values: &[Value]) -> TxResult<u64>;
    /// As `execute`, though it may be sent later. It then fails the statement that it goes with.
    fn run(&mut self, sql: &str, values: &[Value]) -> TxResult<()> {
        self.execute(sql, values).map(drop)
    }
    /// As `run`. A desk joins these rows to those of other jobs.
    fn write(&mut self, batched: &'static Batched, cells: &[Value]) -> TxResult<()> {
        batched.run(self, cells)
    }
    fn query(&mut self, sql: &str, values: &[Value]) -> TxResult<Vec<Row>>;
    /// The rows of each, in one round trip.
    fn fetch(&mut self, wanted: &[Statement]) -> TxResult<Vec<Vec<Row>>> {
        wanted.iter().map(|read| self.query(&read.sql, &read.values)).collect()
    }
    /// Nothing if this is a desk, and the rows were not fetched.
    fn look_up(&mut self, want: Want) -> TxResult<Option<Vec<Row>>> {
        self.query(want.sql, &want.values).map(Some)
    }
    fn is_desk(&self) -> bool {
        false
    }
    /// Whether a write is worth making.
    fn keeps_writes(&self) -> bool {
        true
    }
    fn node(&self) -> NodeId;
    /// As of the start of the transaction, if the database has a clock of its own.
    fn clock(&self) -> Option<ClockReading>;
}

pub(crate) trait Connection: Sql + Send {
    /// Starts a transaction that is alone on each lock, and sees all that committed before. Returns
    /// the rows of each of `wanted`.
    fn begin_write(&mut self, locks: &[Lock], wanted: &[Statement]) -> TxResult<Vec<Vec<Row>>>;
    /// Starts a transaction that sees one moment, and holds up no writer. Returns the rows of `wanted`.
    fn begin_read(&mut self, wanted: &Statement) -> TxResult<Vec<Row>>;
    /// Returns once the transaction would survive a power cut. After an error it still may have.
    fn commit(&mut self) -> TxResult<()>;
    fn roll_back(&mut self);
    /// Whether no other connection writes accounts, keys or payments.
    fn is_sole_writer(&self) -> bool {
        false
    }
    fn has_table(&mut self, name: &str) -> TxResult<bool>;
    fn migrate(&mut self) -> TxResult<()>;
    /// Tells other nodes that this one lives. It is called between transactions.
    fn beat(&mut self);
}

#[derive(Clone)]
pub(crate) struct Statement {
    pub sql: Cow<'static, str>,
    pub values: Vec<Value>,
}

/// The database's clock, between two readings of this machine's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ClockReading {
    pub before: Time,
    pub theirs: Time,
    pub after: Time,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Null,
    Int(i64),
    Text(String),
    Blob(Vec<u8>),
    /// Only PostgreSQL takes one.
    List(Vec<Value>),
}

#[derive(Clone)]
pub(crate) struct Row(pub std::vec::IntoIter<Value>);

impl Statement {
    pub(crate) fn new(sql: impl Into<Cow<'static, str>>, values: &[Value]) -> Self {
        Self { sql: sql.into(), values: values.to_vec() }
    }
}

impl Row {
    /// Takes the next column.
    pub(crate) fn take<T: FromValue>(&mut self) -> TxResult<T> {
        self.0.next().and_then(T::from_value).ok_or_else(|| damaged("a column has the wrong type"))
    }
}

pub(crate) fn damaged(what: impl std::fmt::Display) -> StoreError {
    StoreError::Lasting(format!("the store is damaged ({what}); restore it from a backup"))
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: Value) -> Option<Self>;
}

/// `values![a, b]` makes a statement's parameters.
macro_rules! values {
    ($($value:expr),* $(,)?) => { &[$($crate::connection::Value::from($value)),*] };
}
pub(crate) use values;

macro_rules! column {
    ($name:ty, $variant:ident, |$own:ident| $encode:expr, |$stored:ident| $decode:expr) => {
        impl From<$name> for Value {
            fn from($own: $name) -> Self {
                Self::$variant($encode)
            }
        }

        impl FromValue for $name {
            fn from_value(value: Value) -> Option<Self> {
                let Value::$variant($stored) = value else { return None };
                $decode
            }
        }
    };
}

macro_rules! id_columns {
    ($($name:ident),+) => {$(
        column!($name, Blob, |id| id.0.to_be_bytes().into(), |bytes| {
            bytes.try_into().ok().map(u128::from_be_bytes).map($name)
        });
    )+};
}

id_columns!(AccountId, CallId, ItemId, KeyId, NodeId, ClaimId);
column!(i64, Int, |number| number, |number| Some(number));
column!(Time, Int, |time| time.0, |number| Some(Time(number)));
column!(String, Text, |text| text, |text| Some(text));
column!(Vec<u8>, Blob, |bytes| bytes, |bytes| Some(bytes));
column!(Digest, Blob, |digest| digest.0.into(), |bytes| bytes.try_into().ok().map(Digest));

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// For a `LIMIT`.
impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            value => T::from_value(value).map(Some),
        }
    }
}
