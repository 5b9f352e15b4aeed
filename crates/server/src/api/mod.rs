//! The admin API's requests and answers, which the command line shares.

mod access;
mod accounts;
mod books;
mod calls;
mod flows;
mod keys;
mod reports;
mod reviews;
mod suggestion;
mod webhooks;

pub use onceward_store::Difference;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    access::*, accounts::*, books::*, calls::*, flows::*, keys::*, reports::*, reviews::*,
    suggestion::*, webhooks::*,
};

/// Fields as a client read them. A change is refused if any has another value by then.
pub type Seen = serde_json::Map<String, serde_json::Value>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct List<T> {
    pub data: Vec<T>,
    pub has_more: bool,
    /// The next page's `cursor`, while there is more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<i64>,
}

impl<T> List<T> {
    pub(crate) fn try_map<U, E>(self, view: impl FnMut(T) -> Result<U, E>) -> Result<List<U>, E> {
        let Self { data, has_more, next_cursor } = self;
        Ok(List {
            data: data.into_iter().map(view).collect::<Result<_, _>>()?,
            has_more,
            next_cursor,
        })
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageQuery {
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ErrorBody {
    pub error: Problem,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub code: String,
    pub message: String,
    /// The part of the request that is at fault, such as `caps[0].amount`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// With the code `stale`: what has changed since the request's `seen`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Difference>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub version: String,
    /// Where a program on the server's machine sends vendor traffic.
    pub proxy_url: String,
    pub everything_is_stopped: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Authority {
    pub root_pem: String,
    pub hosts: Vec<String>,
}
