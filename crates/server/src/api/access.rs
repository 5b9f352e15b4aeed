//! Admin tokens and browser sessions.

use onceward_core::{Secret, Time};
use onceward_store::{Role, Token};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TokenView {
    #[serde(flatten)]
    pub token: Token,
    /// Only in the answer that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Credentials {
    Token(Secret),
    /// The last part of a sign-in link.
    Link(Secret),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionView {
    /// The token's.
    pub name: String,
    pub role: Role,
    /// Only in the answer to signing in. Each change sends it as `X-CSRF-Token`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub csrf_token: Option<Secret>,
}

/// Signs one browser in, as the token that asked for it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SignInLink {
    /// To follow the admin URL.
    pub path: Secret,
    pub expires_at: Time,
}
