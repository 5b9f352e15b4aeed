//! `onceward tokens` and `onceward dashboard`.

use anyhow::{Context, Result};
use clap::Subcommand;
use onceward_server::api::{List, NewToken, PageQuery, SignInLink, TokenView};
use onceward_store::{AdminAction, Paged, Role};
use serde_json::json;

use crate::{
    admin_client::{AdminClient, segment},
    output::{note, or_dash, table, to_the_second},
    settings::Settings,
};

#[derive(Subcommand)]
pub(crate) enum Tokens {
    /// Make a token, and print it once
    Create {
        /// Whose it is. The record of actions shows this
        name: String,
        /// It can look, and change nothing
        #[arg(long)]
        read_only: bool,
    },
    /// List the tokens
    List,
    /// End a token, and every session that was opened with it
    Revoke { name: String },
    /// Every admin action, with who did it
    Actions {
        /// Actions with a lower number than this
        #[arg(long, value_name = "NUMBER")]
        before: Option<i64>,
        #[arg(long, short = 'n', default_value_t = 50)]
        limit: usize,
    },
}

impl Tokens {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        match self {
            Self::Create { name, read_only } => {
                let role = if read_only { Role::ReadOnly } else { Role::Admin };
                let made: TokenView = admin.post("/tokens", &NewToken { name, role }).await?;
                let secret = made.secret.as_ref().context("the new token has no secret")?;
                note("This token is not shown again.");
                settings.show(&made, |_| secret.expose().to_owned())
            }
            Self::List => settings.show(&admin.get("/tokens", &()).await?, listed),
            Self::Revoke { name } => {
                let ended: TokenView =
                    admin.post(&format!("/tokens/{}/revoke", segment(&name)), &()).await?;
                settings.show(&ended, |_| format!("Token `{name}` is revoked."))
            }
            Self::Actions { before, limit } => {
                let page = PageQuery { cursor: before, limit: Some(limit) };
                settings.show(&admin.get("/actions", &page).await?, recorded)
            }
        }
    }
}

pub(super) async fn sign_in_link(admin: &AdminClient) -> Result<String> {
    let link: SignInLink = admin.post("/sign-in-links", &()).await?;
    Ok(format!("{}{}", admin.url(), link.path.expose()))
}

pub(super) async fn print_link(settings: &Settings, admin: &AdminClient) -> Result<()> {
    let url = sign_in_link(admin).await?;
    note("This link signs one browser in, within 15 minutes.");
    settings.show(&json!({"url": url}), |_| url.clone())
}

fn listed(tokens: &List<TokenView>) -> String {
    let rows = tokens.data.iter().map(|TokenView { token, .. }| {
        let role = if token.role == Role::Admin { "admin" } else { "read-only" };
        let revoked = or_dash(token.revoked_at.map(to_the_second));
        [token.name.clone(), role.to_owned(), to_the_second(token.created_at), revoked]
    });
    table(
        ["NAME", "ROLE", "CREATED", "REVOKED"],
        rows,
        "There are no named tokens; `onceward tokens create` makes one.",
    )
}

fn recorded(actions: &List<Paged<AdminAction>>) -> String {
    let rows = actions.data.iter().map(|Paged { cursor, item }| {
        let AdminAction {
            at,
            who,
            method,
            path,
            status,
            details,
            subject,
            changes,
            items,
            refusal,
        } = item.clone();
        // The subject stands in for the name in the path, which is an id or is percent-encoded.
        let mut parts: Vec<&str> = path.split('/').collect();
        let subject = match (parts.get_mut(2), &subject) {
            (Some(part), Some(name)) => {
                *part = name;
                None
            }
            _ => subject.clone(),
        };
        let items = items.map(|own| format!("{} of {} succeeded", own.succeeded, own.asked));
        let details = details.filter(|_| changes.is_empty()).map(|own| own.to_string());
        let changes = changes.iter().map(ToString::to_string);
        let said: Vec<String> =
            [subject, items, refusal, details].into_iter().flatten().chain(changes).collect();
        [
            cursor.to_string(),
            to_the_second(at),
            who,
            format!("{method} {}", parts.join("/")),
            or_dash(status),
            said.join("\n"),
        ]
    });
    let more = actions.next_cursor.map(|next| format!("\nThere are more: --before {next}"));
    table(
        ["NUMBER", "TIME", "WHO", "ACTION", "STATUS", "DETAILS"],
        rows,
        "Nothing has been changed.",
    ) + &more.unwrap_or_default()
}
