//! Signing in from a browser. Sessions are in the store, so they work on every node.

use axum::{Extension, Json, extract::State};
use http::{
    HeaderMap, HeaderValue,
    header::{CONTENT_TYPE, COOKIE, HOST, ORIGIN, SET_COOKIE},
    uri::Authority,
};
use onceward_core::{Digest, Secret, Span, TxResult};
use onceward_host::now;
use onceward_store::{AdminAction, Lock, Session, SignIn, Voucher};

use super::{
    Admin,
    auth::{Operator, forbidden, hash, header, unauthorised},
    error::{ApiError, ApiResult, Created, Input},
    random_secret,
    routes::PREFIX,
};
use crate::api::{Credentials, SessionView, SignInLink};

const COOKIE_NAME: &str = "onceward_session";
const MOST_COOKIES: usize = 8;
const CSRF_HEADER: &str = "x-csrf-token";
const SESSION_LASTS: Span = Span::hours(12);
const LINK_LASTS: Span = Span::minutes(15);

/// A browser sends its cookie with any site's request. So one from another site is refused, as is
/// one under an unknown host name, which may have been rebound to this address.
fn check_origin(admin: &Admin, headers: &HeaderMap) -> ApiResult<()> {
    admin.hosts.check(headers).map_err(|advice| forbidden("unknown_host", advice))?;
    match header(headers, "sec-fetch-site") {
        None | Some("same-origin" | "none") => Ok(()),
        Some(_) => Err(forbidden("forged_request", "that request came from another site")),
    }
}

/// Browsers share cookies among a host's ports, so each dashboard names its own by its port.
fn cookie_name(headers: &HeaderMap) -> String {
    let host = header(headers, HOST).and_then(|host| host.parse::<Authority>().ok());
    let port = host.and_then(|host| host.port_u16());
    port.map_or(COOKIE_NAME.to_owned(), |port| format!("{COOKIE_NAME}_{port}"))
}

/// This port's cookie, or else those that another node of the cluster may have set.
fn cookies(headers: &HeaderMap) -> Vec<String> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let pairs =
        lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    let name = cookie_name(headers);
    let (own, others): (Vec<_>, Vec<_>) =
        pairs.filter(|pair| pair.0.starts_with(COOKIE_NAME)).partition(|pair| pair.0 == name);
    let chosen = if own.is_empty() { others } else { own };
    chosen.into_iter().take(MOST_COOKIES).map(|(_, value)| value.to_owned()).collect()
}

/// The page's origin shows whether it came over TLS, whoever ended that.
fn set_cookie(request: &HeaderMap, value: &str, lasts: Span) -> HeaderMap {
    let is_tls = header(request, ORIGIN).is_some_and(|origin| origin.starts_with("https:"));
    let (secure, seconds) = (if is_tls { "; Secure" } else { "" }, lasts.0 / 1000);
    let name = cookie_name(request);
    let line = format!(
        "{name}={value}; Path={PREFIX}; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"
    );
    HeaderValue::try_from(line).into_iter().map(|line| (SET_COOKIE, line)).collect()
}

impl Admin {
    fn start_sign_in(
        &self,
        tx: &mut Session<'_>,
        operator: &Operator,
        secret: &Secret,
        csrf: Option<Digest>,
    ) -> TxResult<SignIn> {
        let voucher = match self.tokens.contains(&operator.token) {
            true => Voucher::Configured(operator.token.and(&[secret.expose()])),
            false => Voucher::Named(operator.token),
        };
        let expires_at = now() + if csrf.is_some() { SESSION_LASTS } else { LINK_LASTS };
        let sign_in = SignIn { voucher, csrf, expires_at };
        tx.add_sign_in(hash(secret.expose()), &sign_in).map(|()| sign_in)
    }

    /// `None` if the sign-in has expired, or the token behind it has been revoked or replaced.
    fn find_sign_in(
        &self,
        tx: &mut Session<'_>,
        secret: &str,
    ) -> TxResult<Option<(Operator, SignIn)>> {
        let Some(sign_in) = tx.sign_in(hash(secret), now())? else { return Ok(None) };
        let token = match sign_in.voucher {
            Voucher::Named(token) => Some(token),
            Voucher::Configured(proof) => {
                self.tokens.iter().copied().find(|own| own.and(&[secret]) == proof)
            }
        };
        let operator = token.map(|token| self.holder_of(tx, token)).transpose()?.flatten();
        Ok(operator.map(|operator| (operator, sign_in)))
    }

    fn holder_of_link(&self, tx: &mut Session<'_>, code: &str) -> TxResult<Option<Operator>> {
        match self.find_sign_in(tx, code)? {
            Some((operator, SignIn { csrf: None, .. })) if tx.end_sign_in(hash(code))? => {
                Ok(Some(operator))
            }
            _ => Ok(None),
        }
    }
}

/// Browsers send a cookie to every port of a host, so each request needs a second secret, which only
/// the page that signed in was given.
pub(super) async fn resume(
    admin: &Admin,
    headers: &HeaderMap,
    is_change: bool,
) -> ApiResult<Option<Operator>> {
    let secrets = cookies(headers);
    if secrets.is_empty() {
        return Ok(None);
    }
    check_origin(admin, headers)?;
    let find = move |admin: &Admin, tx: &mut Session<'_>| {
        for secret in &secrets {
            if let Some((operator, SignIn { csrf: Some(csrf), .. })) =
                admin.find_sign_in(tx, secret)?
            {
                return Ok(Some((Operator { session: Some(hash(secret)), ..operator }, csrf)));
            }
        }
        Ok(None)
    };
    match admin.look_up(is_change, find).await? {
        Some((_, csrf)) if Some(csrf) != header(headers, CSRF_HEADER).map(hash) => Err(forbidden(
            "forged_request",
            "this page is not the one that signed in; sign in again",
        )),
        found => Ok(found.map(|(operator, _)| operator)),
    }
}

fn view(Operator { name, role, .. }: Operator) -> SessionView {
    SessionView { name, role, csrf_token: None }
}

pub(super) async fn show(Extension(operator): Extension<Operator>) -> Json<SessionView> {
    Json(view(operator))
}

pub(super) async fn sign_in(
    State(admin): State<Admin>,
    headers: HeaderMap,
    Input(credentials): Input<Credentials>,
) -> ApiResult<(HeaderMap, Created<SessionView>)> {
    check_origin(&admin, &headers)?;
    // Another site cannot make a browser send this content type, so it cannot sign a visitor in.
    if !header(&headers, CONTENT_TYPE).is_some_and(|given| given.starts_with("application/json")) {
        return Err(forbidden("forged_request", "sign in with `Content-Type: application/json`"));
    }
    let (secret, csrf) = (random_secret(""), random_secret(""));
    let cookie = set_cookie(&headers, secret.expose(), SESSION_LASTS);
    let start = move |admin: &Admin, tx: &mut Session<'_>| {
        let operator = match &credentials {
            Credentials::Token(token) => {
                admin.holder_of(tx, hash(token.expose()))?.ok_or_else(|| {
                    unauthorised("that is not one of this server's tokens, or it was revoked")
                })
            }
            Credentials::Link(code) => admin.holder_of_link(tx, code.expose())?.ok_or_else(|| {
                unauthorised(
                    "that link was used or has expired; `onceward dashboard` makes another",
                )
            }),
        }?;
        admin.start_sign_in(tx, &operator, &secret, Some(hash(csrf.expose())))?;
        let (who, method, path) = (operator.name.clone(), "POST".into(), "/sign-in".into());
        let begun = AdminAction::begun(now(), who, method, path);
        tx.add_action(&AdminAction { status: Some(201), ..begun })?;
        Ok(SessionView { csrf_token: Some(csrf.clone()), ..view(operator) })
    };
    Ok((cookie, Created(admin.look_up(true, start).await?)))
}

pub(super) async fn sign_out(
    State(admin): State<Admin>,
    Extension(operator): Extension<Operator>,
    headers: HeaderMap,
) -> ApiResult<(HeaderMap, Json<SessionView>)> {
    let session = operator
        .session
        .ok_or_else(|| ApiError::invalid("a bearer token has no session to end"))?;
    admin.node.change(Lock::Nothing, move |tx| Ok(tx.end_sign_in(session)?)).await?;
    Ok((set_cookie(&headers, "", Span::ZERO), Json(view(operator))))
}

pub(super) async fn create_link(
    State(admin): State<Admin>,
    Extension(operator): Extension<Operator>,
) -> ApiResult<Created<SignInLink>> {
    if operator.session.is_some() {
        return Err(forbidden(
            "token_required",
            "a session cannot renew itself; use a bearer token",
        ));
    }
    let code = random_secret("");
    let start = move |admin: &Admin, tx: &mut Session<'_>| {
        let SignIn { expires_at, .. } = admin.start_sign_in(tx, &operator, &code, None)?;
        // The secret goes in the URL's fragment, which browsers do not send, so no server logs it.
        Ok(SignInLink { path: Secret::new(format!("/#/sign-in/{}", code.expose())), expires_at })
    };
    admin.look_up(true, start).await.map(Created)
}
