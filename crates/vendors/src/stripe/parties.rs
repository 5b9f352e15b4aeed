//! Whom a call concerns, for a key's scope. What cannot be tied to someone could concern anyone.

use onceward_core::{Needs, Party, PartyKind};
use serde_json::Value;

use super::{
    objects::id_of,
    operations::{ID, Operation, Owner},
    params::Params,
    reads::{Locator, Reads, Stop},
};

const CUSTOMERS: &[&str] = &["customer", "customer_account"];
/// The last key of a parameter that sends a payment on to a connected account.
const DESTINATIONS: &[&str] = &["destination", "on_behalf_of"];
const DESTINATIONS_BY_ACCOUNT: &[&str] =
    &["destination[account]", "issuer[account]", "[issuer][account]"];
/// Where an object shows the same.
const SHOWN_DESTINATIONS: &[&str] =
    &["/destination", "/transfer_data/destination", "/on_behalf_of", "/account"];
/// Parameters and fields that name an object which has a customer, and that object's collection.
const LINKS: &[(&str, &str)] = &[
    ("charge", "charges"),
    ("payment_intent", "payment_intents"),
    ("invoice", "invoices"),
    ("subscription", "subscriptions"),
    ("from_subscription", "subscriptions"),
    ("schedule", "subscription_schedules"),
    ("setup_intent", "setup_intents"),
    ("quote", "quotes"),
];
/// Their ids are the parties themselves.
const PARTY_COLLECTIONS: &[&str] = &["/v1/customers", "/v1/accounts", "/v2/core/accounts"];

pub(super) struct Parties<'a> {
    pub params: &'a Params,
    pub locator: Option<&'a Locator<'a>>,
    pub reads: &'a Reads<'a>,
    pub needs: Needs,
    /// A payment also concerns whoever its object sends the money on to.
    pub moves_money: bool,
    /// Filled as they are found, so that a call can be refused before its next read.
    pub found: &'a mut Vec<Party>,
}

fn last_key(name: &str) -> &str {
    name.rsplit('[').next().unwrap_or(name).trim_end_matches(']')
}

fn linked<'a>(name: &str, id: &'a str) -> Option<Locator<'a>> {
    let (_, collection) = LINKS.iter().find(|(link, _)| *link == last_key(name))?;
    Some(Locator::v1(collection, id))
}

impl Parties<'_> {
    pub(super) async fn find(mut self, operation: &Operation) -> Result<(), Stop> {
        self.add_stated();
        for owner in &operation.owners {
            self.add_owner(owner).await?;
        }
        // An expansion can lead from a transfer to the charge that funded it.
        let is_customers = operation.owners.iter().any(|owner| owner.kind == PartyKind::Customer);
        if !is_customers && !operation.owners.is_empty() && self.params.has("expand") {
            self.add(PartyKind::Customer, None);
        }
        Ok(())
    }

    fn add(&mut self, kind: PartyKind, id: Option<&str>) {
        let party = id.map_or(Party::Unbounded(kind), |id| Party::Named(kind, id.to_owned()));
        if !self.found.contains(&party) {
            self.found.push(party);
        }
    }

    fn add_stated(&mut self) {
        let is_free_text =
            |name: &str| name.starts_with("metadata[") || name.contains("[metadata][");
        let params = self.params;
        for (name, id) in params.iter().filter(|(name, id)| !id.is_empty() && !is_free_text(name)) {
            if CUSTOMERS.contains(&name) {
                self.add(PartyKind::Customer, Some(id));
            } else if DESTINATIONS.contains(&last_key(name))
                || DESTINATIONS_BY_ACCOUNT.iter().any(|end| name.ends_with(end))
            {
                self.add(PartyKind::Destination, Some(id));
            }
        }
    }

    async fn add_owner(&mut self, owner: &Owner) -> Result<(), Stop> {
        let (params, mut is_tied) = (self.params, false);
        for tie in &owner.ties {
            let id = if *tie == ID {
                self.locator.map(|locator| locator.id)
            } else {
                params.iter().find(|(name, id)| name == tie && !id.is_empty()).map(|(_, id)| id)
            };
            let Some(id) = id else { continue };
            is_tied = true;
            let path = match self.locator.filter(|_| *tie == ID) {
                Some(own) if PARTY_COLLECTIONS.contains(&own.collection.as_str()) => None,
                Some(own) => Some(own.path()),
                None => linked(tie, id).map(|object| object.path()),
            };
            match path {
                Some(path) => Box::pin(self.add_owner_of(owner.kind, path)).await?,
                None => self.add(owner.kind, Some(id)),
            }
        }
        if !is_tied {
            self.add(owner.kind, None);
        }
        Ok(())
    }

    async fn add_owner_of(&mut self, kind: PartyKind, path: String) -> Result<(), Stop> {
        let is_customers = kind == PartyKind::Customer;
        let wants_customer = is_customers && self.needs.customers;
        let wants_destination = self.needs.destinations && (self.moves_money || !is_customers);
        if !wants_customer && !wants_destination {
            return Ok(());
        }
        let object = self.reads.get(path).await?;
        if wants_customer {
            let customer = self.customer_of(&object).await?;
            self.add(kind, customer.as_deref());
        }
        if wants_destination {
            let shown = SHOWN_DESTINATIONS.iter().filter_map(|at| id_of(object.pointer(at)?));
            let shown: Vec<&str> = shown.collect();
            if object.is_null() || (shown.is_empty() && !is_customers) {
                self.add(PartyKind::Destination, None);
            }
            shown.into_iter().for_each(|id| self.add(PartyKind::Destination, Some(id)));
        }
        Ok(())
    }

    /// Its own, or else that of the object which it belongs to, as a refund does to its charge.
    async fn customer_of(&self, object: &Value) -> Result<Option<String>, Stop> {
        let own = |object: &Value| {
            CUSTOMERS.iter().find_map(|name| id_of(object.get(name)?)).map(str::to_owned)
        };
        let parent = LINKS.iter().find_map(|(name, _)| linked(name, id_of(object.get(name)?)?));
        match (own(object), parent) {
            (None, Some(parent)) => Ok(own(&self.reads.get(parent.path()).await?)),
            (customer, _) => Ok(customer),
        }
    }
}
