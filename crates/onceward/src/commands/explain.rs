//! `onceward explain`.

use anyhow::{Context, Result};
use clap::Args;
use onceward_server::api::{Explanation, Hypothetical};

use super::flows;
use crate::{
    admin_client::AdminClient,
    output::{or_dash, table},
    settings::Settings,
};

#[derive(Args)]
pub(crate) struct Explain {
    /// As /v1/charges
    path: String,
    /// The key that would send it, by name or id
    #[arg(long)]
    key: String,
    /// A parameter as name=value, or the whole body, as with curl. Repeatable
    #[arg(long, short)]
    data: Vec<String>,
    /// As 'Idempotency-Key: order-1001'. Repeatable
    #[arg(long, short = 'H')]
    header: Vec<String>,
    /// [default: POST if there is data, else GET]
    #[arg(long, short = 'X')]
    method: Option<String>,
}

impl Explain {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let header = |line: &String| {
            let (name, value) = line.split_once(':').context("write a header as 'Name: value'")?;
            anyhow::Ok((name.trim().to_owned(), value.trim().to_owned()))
        };
        let request = Hypothetical {
            method: self
                .method
                .unwrap_or_else(|| if self.data.is_empty() { "GET" } else { "POST" }.to_owned()),
            headers: self.header.iter().map(header).collect::<Result<_>>()?,
            body: self.data.join("&"),
            key: self.key,
            path: self.path,
        };
        settings.show(&admin.post("/explain", &request).await?, described)
    }
}

fn described(
    Explanation { verdict, would_be, code, operation, amount, reason, flow, evidence }: &Explanation,
) -> String {
    let code = code.map(|code| format!(" ({} {code})", code.status())).unwrap_or_default();
    let would_be =
        would_be.map(|verdict| format!("; enforcing, it would be {verdict}")).unwrap_or_default();
    let rows = [
        ("operation", or_dash(operation.as_ref())),
        ("amount", or_dash(amount.as_ref())),
        ("reason", reason.clone()),
    ];
    let evidence = evidence.clone().map(|text| ("evidence", text));
    let rows = rows.into_iter().chain(evidence).map(|(name, value)| [name.to_owned(), value]);
    let of_flow = flow.iter().flat_map(|flow| {
        let name = ["flow".to_owned(), format!("{} ({})", flow.name, flow.id)];
        [name].into_iter().chain(flows::facts(flow))
    });
    let verdict = format!(
        "{}{code}{would_be}",
        verdict.map_or("not decided yet", |verdict| verdict.as_str())
    );
    table(["verdict", &verdict], rows.chain(of_flow), "")
}
