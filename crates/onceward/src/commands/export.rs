//! `onceward export`.

use anyhow::Result;
use clap::Args;

use super::log::Filter;
use crate::{admin_client::AdminClient, settings::Settings};

#[derive(Args)]
pub(crate) struct Export {
    #[command(flatten)]
    filter: Filter,
}

impl Export {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let path = if settings.json { "/exports/calls.jsonl" } else { "/exports/calls.csv" };
        admin.download(path, &self.filter.query()).await
    }
}
