//! `onceward accounts sync` and `set-event-secrets`.

use anyhow::Result;
use onceward_core::Secret;
use onceward_host::now;
use onceward_server::api::{AccountView, EventSecrets, EventsView, SyncQuery, SyncView};
use serde_json::json;

use super::accounts::find;
use crate::{admin_client::AdminClient, output::note, secrets::SecretSource, settings::Settings};

pub(crate) fn summary(events: &EventsView) -> String {
    match events.read_until {
        _ if events.problem.is_some() => "not read: see `onceward doctor`".to_owned(),
        _ if events.is_importing => format!("importing, {} payments so far", events.imported),
        Some(until) => format!("read {} ago", now().since(until).roughly()),
        None => "not read yet".to_owned(),
    }
}

/// What became of a new account's past.
pub(super) fn import_note(
    EventsView { problem, is_importing, imported, .. }: &EventsView,
) -> String {
    match problem {
        Some(problem) => format!("Its past is not imported, since {problem}."),
        None if *is_importing => format!(
            "Its last 35 days are being imported: {imported} payments so far. `onceward accounts sync` waits for the rest."
        ),
        None => format!("Payments imported from its last 35 days: {imported}."),
    }
}

pub(super) async fn sync(
    settings: &Settings,
    admin: &AdminClient,
    name: Option<&str>,
) -> Result<()> {
    let (AccountView { id, name, vendor, .. }, _) = find(admin, name).await?;
    let mut query = SyncQuery::default();
    loop {
        let path = format!("/accounts/{id}/sync?{}", serde_urlencoded::to_string(query)?);
        let view: SyncView = admin.post(&path, &json!({})).await?;
        query.until = Some(view.until);
        if view.is_done {
            return settings.show(&view, |view| match &view.events {
                Some(_) => format!("Account `{name}` is up to date."),
                None => format!("Account `{name}` is up to date. Onceward sees only what crosses it to {vendor}."),
            });
        }
        let imported = view.events.map_or(0, |own| own.imported);
        note(format!("Still reading. So far {imported} payments of its past are known."));
    }
}

pub(super) async fn set_secrets(
    settings: &Settings,
    admin: &AdminClient,
    name: &str,
    source: Option<SecretSource>,
) -> Result<()> {
    let (account, _) = find(admin, Some(name)).await?;
    let given = source.map(|own| own.read_or("STRIPE_WEBHOOK_SECRET")).transpose()?;
    let each =
        given.iter().flat_map(|own| own.expose().split(|c: char| c == ',' || c.is_whitespace()));
    let secrets =
        EventSecrets { secrets: each.filter(|own| !own.is_empty()).map(Secret::new).collect() };
    let account: AccountView =
        admin.post(&format!("/accounts/{}/event-secrets", account.id), &secrets).await?;
    settings.show(&account, |account| match secrets.secrets.len() {
        0 => format!("Account `{}` takes no webhooks.", account.name),
        _ => format!(
            "Account `{}` takes webhooks at /events/{} on the listener of `serve --events-listen`.",
            account.name, account.id
        ),
    })
}
