//! Named tokens for people and programs. Only their hashes are kept.

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_host::now;
use onceward_store::{Lock, Session, Token};

use super::{
    Admin,
    auth::{BUILT_IN_NAMES, hash},
    check_name,
    error::{ApiError, ApiResult, Created, Filter, Input},
    paging::part_of,
    random_secret,
};
use crate::api::{List, NewToken, PageQuery, TokenView};

const PREFIX: &str = "onceward_secret_";

fn view(token: Token) -> TokenView {
    TokenView { token, secret: None }
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(page): Filter<PageQuery>,
) -> ApiResult<Json<List<TokenView>>> {
    let load = move |tx: &mut Session<'_>| {
        part_of(page, |skip, most| Ok(tx.some_tokens(skip, most)?.into_iter().map(view).collect()))
    };
    admin.node.look(load).await.map(Json)
}

pub(super) async fn create(
    State(admin): State<Admin>,
    Input(NewToken { name, role }): Input<NewToken>,
) -> ApiResult<Created<TokenView>> {
    check_name(&name)?;
    let (token, secret) =
        (Token { name, role, created_at: now(), revoked_at: None }, random_secret(PREFIX));
    let add = move |tx: &mut Session<'_>| {
        if BUILT_IN_NAMES.contains(&token.name.as_str())
            || !tx.add_token(hash(secret.expose()), &token)?
        {
            return Err(ApiError::conflict(format!(
                "there is or was a token `{}`; choose another name",
                token.name
            ))
            .at("name"));
        }
        Ok(TokenView { token: token.clone(), secret: Some(secret.clone()) })
    };
    admin.node.change(Lock::Registry, add).await.map(Created)
}

pub(super) async fn revoke(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> ApiResult<Json<TokenView>> {
    let revoke = move |tx: &mut Session<'_>| {
        let missing = || ApiError::no_such("token", &name, "tokens");
        let mut token =
            tx.tokens()?.into_iter().find(|token| token.name == name).ok_or_else(missing)?;
        token.revoked_at.get_or_insert_with(now);
        tx.update_token(&token)?;
        Ok(view(token))
    };
    admin.node.change(Lock::Registry, revoke).await.map(Json)
}
