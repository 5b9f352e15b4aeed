//! The webhooks that alerts go to.

use axum::{
    Json,
    extract::{Path, State},
};
use http::{StatusCode, Uri};
use onceward_core::Time;
use onceward_store::{Letter, Lock, Session, Webhook};

use super::{
    Admin, check_name,
    error::{ApiError, ApiResult, Created, Filter, Input},
    paging::part_of,
};
use crate::{
    alerts::{self, Message},
    api::{List, NewWebhook, PageQuery, WebhookFormat, WebhookView},
    is_loopback,
};

const MOST_WEBHOOKS: usize = 20;

fn view(webhook: &Webhook, outbox: &[Letter]) -> WebhookView {
    let waiting: Vec<&Letter> =
        outbox.iter().filter(|letter| letter.webhook == webhook.name).collect();
    let url = webhook.url.expose().parse::<Uri>().unwrap_or_default();
    WebhookView {
        name: webhook.name.clone(),
        host: url.host().unwrap_or_default().to_owned(),
        format: if webhook.signing_secret.is_some() {
            WebhookFormat::Standard
        } else {
            WebhookFormat::Slack
        },
        waiting: waiting.len(),
        last_error: waiting.iter().find_map(|letter| letter.last_error.clone()),
        signing_secret: None,
    }
}

fn named(tx: &mut Session<'_>, name: &str) -> ApiResult<Webhook> {
    let missing = || ApiError::no_such("webhook", name, "alerts");
    tx.webhooks()?.into_iter().find(|webhook| webhook.name == name).ok_or_else(missing)
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(page): Filter<PageQuery>,
) -> ApiResult<Json<List<WebhookView>>> {
    let load = |tx: &mut Session<'_>, skip, most| {
        let (webhooks, outbox) = (tx.webhooks()?, tx.letters_due(Time::NEVER, usize::MAX)?);
        Ok(webhooks.iter().skip(skip).take(most).map(|webhook| view(webhook, &outbox)).collect())
    };
    admin.node.look(move |tx| part_of(page, |skip, most| load(tx, skip, most))).await.map(Json)
}

pub(super) async fn create(
    State(admin): State<Admin>,
    Input(new): Input<NewWebhook>,
) -> ApiResult<Created<WebhookView>> {
    check_name(&new.name)?;
    let is_private = |url: &Uri| {
        url.scheme_str() == Some("https") || (url.scheme_str() == Some("http") && is_loopback(url))
    };
    if !new.url.expose().parse().is_ok_and(|url| is_private(&url)) {
        return Err(ApiError::invalid(
            "a webhook's URL starts with https://, or with http:// for loopback",
        )
        .at("url"));
    }
    let signing_secret =
        (new.format != Some(WebhookFormat::Slack)).then(alerts::new_signing_secret);
    let webhook = Webhook { name: new.name, url: new.url, signing_secret };
    let add = move |tx: &mut Session<'_>| {
        if tx.webhooks()?.len() >= MOST_WEBHOOKS {
            Err(ApiError::invalid(format!("there may be {MOST_WEBHOOKS} webhooks; remove one")))
        } else if tx.add_webhook(&webhook)? {
            Ok(WebhookView {
                signing_secret: webhook.signing_secret.clone(),
                ..view(&webhook, &[])
            })
        } else {
            Err(ApiError::conflict(format!(
                "there is already a webhook `{}`; choose another name",
                webhook.name
            ))
            .at("name"))
        }
    };
    admin.node.change(Lock::Registry, add).await.map(Created)
}

pub(super) async fn remove(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> ApiResult<Json<WebhookView>> {
    let remove = move |tx: &mut Session<'_>| {
        let webhook = named(tx, &name)?;
        tx.remove_webhook(&name)?;
        Ok(Json(view(&webhook, &[])))
    };
    admin.node.change(Lock::Registry, remove).await
}

/// Sent at once and not retried, so that the caller hears how it went.
pub(super) async fn test(
    State(Admin { node, .. }): State<Admin>,
    Path(name): Path<String>,
) -> ApiResult<Json<WebhookView>> {
    let webhook = node.look(move |tx| named(tx, &name)).await?;
    let sent =
        alerts::post(&node.upstream.pooled, &webhook, &alerts::letter(&Message::test(), &webhook))
            .await;
    let failed = |why| {
        ApiError::new(
            StatusCode::BAD_GATEWAY,
            "webhook_failed",
            format!("the test did not arrive: {why}"),
        )
    };
    sent.map(|()| Json(view(&webhook, &[]))).map_err(failed)
}
