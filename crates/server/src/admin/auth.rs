//! Who is calling the admin API, and whether they may.

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, Method, StatusCode, header::AUTHORIZATION};
use onceward_core::{Digest, TxResult};
use onceward_store::{Role, Session};

use super::{
    Admin, actions,
    error::{ApiError, ApiResult},
    sessions,
};

/// The names on record for the configured token, and for the one that the process makes for
/// commands on its own machine.
pub(super) const BUILT_IN_NAMES: [&str; 2] = ["admin", "local"];

#[derive(Debug, Clone)]
pub(super) struct Operator {
    pub name: String,
    pub role: Role,
    pub token: Digest,
    /// The hash of its session cookie, if it came from a browser.
    pub session: Option<Digest>,
}

pub(super) fn header(headers: &HeaderMap, name: impl http::header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub(super) fn forbidden(code: &'static str, message: impl Into<String>) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, code, message)
}

pub(super) fn unauthorised(message: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, "invalid_token", message)
}

/// Tokens are compared as hashes, so that the time a comparison takes says nothing of one.
pub(super) fn hash(secret: &str) -> Digest {
    Digest::of([secret.trim()])
}

impl Admin {
    /// Needs no store, so these tokens work while it is away.
    fn built_in(&self, token: Digest) -> Option<Operator> {
        let [first, other] = BUILT_IN_NAMES;
        let name =
            if self.tokens.iter().position(|own| *own == token)? == 0 { first } else { other };
        Some(Operator { name: name.to_owned(), role: Role::Admin, token, session: None })
    }

    pub(super) fn holder_of(
        &self,
        tx: &mut Session<'_>,
        token: Digest,
    ) -> TxResult<Option<Operator>> {
        let named = tx.token(token)?.filter(|named| named.revoked_at.is_none());
        let named = named.map(|named| Operator {
            name: named.name,
            role: named.role,
            token,
            session: None,
        });
        Ok(self.built_in(token).or(named))
    }

    /// A change does not wait on the reader, where a long report could hold up a stop.
    pub(super) async fn look_up<T: Send + 'static>(
        &self,
        is_change: bool,
        work: impl Fn(&Self, &mut Session<'_>) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        let own = self.clone();
        let work = move |tx: &mut Session<'_>| work(&own, tx);
        if is_change {
            self.node.change(onceward_store::Lock::Nothing, work).await
        } else {
            self.node.look(work).await
        }
    }

    async fn identify(&self, headers: &HeaderMap, is_change: bool) -> ApiResult<Operator> {
        let advice = "send `Authorization: Bearer` with the server's admin token, or one from `onceward tokens`";
        let token = match header(headers, AUTHORIZATION).and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => hash(token),
            _ => {
                return sessions::resume(self, headers, is_change)
                    .await?
                    .ok_or_else(|| unauthorised(advice));
            }
        };
        let found = match self.built_in(token) {
            None => {
                self.look_up(is_change, move |admin, tx| Ok(admin.holder_of(tx, token)?)).await?
            }
            built_in => built_in,
        };
        found.ok_or_else(|| unauthorised(advice))
    }
}

pub(super) async fn guard(
    State(admin): State<Admin>,
    mut request: Request,
    next: Next,
) -> ApiResult<Response> {
    let is_change = !matches!(*request.method(), Method::GET | Method::HEAD);
    let operator = admin.identify(request.headers(), is_change).await?;
    request.extensions_mut().insert(operator.clone());
    match request.uri().path() {
        _ if !is_change => Ok(next.run(request).await),
        "/explain" => Ok(next.run(request).await),
        path if operator.role == Role::ReadOnly
            && !matches!(path, "/session" | "/sign-in-links") =>
        {
            let message = format!("the token `{}` is read-only; use an admin token", operator.name);
            let error = forbidden("read_only", message);
            Err(actions::refuse(&admin.node, operator.name, &request, error).await)
        }
        _ => actions::run_on_record(&admin.node, operator.name, request, next).await,
    }
}
