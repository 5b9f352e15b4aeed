//! Asks each vendor about its account's secret, with no server running.

use std::sync::Mutex;

use onceward_core::{Answer, Request, Span};
use onceward_host::now;
use onceward_store::Store;
use onceward_vendors::{Identification, Pending, Reader};

use crate::{
    StartError,
    admin::events,
    api::EventsView,
    node::{Node, lock, vendor_of},
    reads::{AccountReader, Pace},
    witness::date_of,
};

pub struct Probe {
    pub account: String,
    pub base_url: String,
    pub stored_vendor_id: Option<String>,
    pub identification: Identification,
    /// How far the vendor's `Date` header was from this machine's clock, either way.
    pub clock_difference: Option<Span>,
    pub events: Option<EventsView>,
}

struct Watching<'a>(AccountReader<'a>, Mutex<Option<Span>>);

impl Reader for Watching<'_> {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        Box::pin(async move {
            let answer = self.0.read(request).await?;
            let theirs = date_of(&answer);
            *lock(&self.1) = theirs.map(|theirs| now().since(theirs).max(theirs.since(now())));
            Some(answer)
        })
    }
}

pub async fn probe_vendors(store: Store) -> Result<Vec<Probe>, StartError> {
    let (node, mut probes) = (Node::new(store, 1)?, Vec::new());
    for account in node.store.read(|tx| tx.accounts()).await? {
        let vendor = vendor_of(&account)?;
        let reader = Watching(
            AccountReader::new(&node, vendor, &account, Pace::Unmetered),
            Mutex::default(),
        );
        let identification = vendor.identify(&account, &reader).await;
        let id = account.id;
        let events = events::view(&node.store.read(move |tx| tx.following(id)).await?);
        probes.push(Probe {
            events,
            account: account.name.clone(),
            base_url: account.base_url.clone(),
            stored_vendor_id: account.vendor_id.clone(),
            identification,
            clock_difference: *lock(&reader.1),
        });
    }
    Ok(probes)
}
