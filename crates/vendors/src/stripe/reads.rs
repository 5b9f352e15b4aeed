//! What a description reads from Stripe.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use onceward_core::{Answer, Currency, Description, Effect, Leniency, Request};
use serde_json::Value;

use super::objects::{self, escape};
pub(super) use crate::look_ups::Stop;
use crate::{Context, form::FORM, look_ups::LookUps};

/// Only with this does a price show whether it has other currencies.
const WITH_CURRENCIES: &str = "?expand[]=currency_options";
const WITH_TIERS: &str = "?expand[]=tiers";
const PRICE_LIST: &str = "/v1/prices?active=true&limit=100&expand[]=data.currency_options";
/// Fewer prices are read sooner one by one.
const WORTH_A_PAGE: usize = 10;
const MOST_PAGES: usize = 10;
const READS_AT_ONCE: usize = 10;

/// By id.
pub(super) type Prices = BTreeMap<String, Value>;

/// An object, by its collection's path and its id.
pub(super) struct Locator<'a> {
    pub collection: String,
    pub id: &'a str,
}

pub(super) struct Reads<'a>(LookUps<'a>);

impl<'a> Locator<'a> {
    pub(super) fn v1(collection: &str, id: &'a str) -> Self {
        Self { collection: format!("/v1/{collection}"), id }
    }

    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.collection, escape(self.id))
    }
}

/// Whether it is for an amount that Stripe never changes: a tax rate's, or a price's in its own currency.
pub(super) fn is_lasting(read: &Request) -> bool {
    let is_of_a_price = [WITH_CURRENCIES, WITH_TIERS].iter().any(|end| read.target.ends_with(end));
    read.target.starts_with("/v1/tax_rates/")
        || read.target.starts_with(PRICE_LIST)
        || (read.target.starts_with("/v1/prices/") && is_of_a_price)
}

impl<'a> Reads<'a> {
    pub(super) fn new(description: &'a Description, context: &'a Context<'a>) -> Self {
        Self(LookUps::new(description, context))
    }

    /// An object that the call is judged by. Null if the account's secret may not read it, or if
    /// the call can do without it and the read failed.
    pub(super) async fn get(&self, target: String) -> Result<Value, Stop> {
        self.object(target, Leniency::LookUps).await
    }

    /// As `get`, for an object that tells only the call's price.
    pub(super) async fn for_price(&self, target: String) -> Result<Value, Stop> {
        self.object(target, Leniency::Price).await
    }

    pub(super) async fn price(&self, id: &str) -> Result<Value, Stop> {
        self.for_price(Locator::v1("prices", id).path() + WITH_CURRENCIES).await
    }

    /// Stripe allows 25 reads a second, so many prices are first looked for in the account's list.
    pub(super) async fn prices(&self, mut ids: BTreeSet<&str>) -> Result<Prices, Stop> {
        let (mut found, mut target) = (Prices::new(), PRICE_LIST.to_owned());
        for _ in 0..MOST_PAGES {
            if ids.len() <= WORTH_A_PAGE {
                break;
            }
            let page = self.for_price(target).await.unwrap_or_default();
            let (listed, before) = (page.get("data").and_then(Value::as_array), ids.len());
            let listed =
                listed.into_iter().flatten().filter_map(|own| Some((objects::id_of(own)?, own)));
            let wanted = listed.clone().filter(|(id, _)| ids.remove(*id));
            found.extend(wanted.map(|(id, price)| (id.to_owned(), price.clone())));
            // A page that spares no read is the sign of a long list.
            let goes_on = ids.len() < before && page.get("has_more") == Some(&Value::Bool(true));
            let Some((last, _)) = listed.clone().next_back().filter(|_| goes_on) else { break };
            target = format!("{PRICE_LIST}&starting_after={}", escape(last));
        }
        for some in Vec::from_iter(ids).chunks(READS_AT_ONCE) {
            let prices = try_join_all(Vec::from_iter(some.iter().map(|id| self.price(id)))).await?;
            found.extend(some.iter().map(|id| (*id).to_owned()).zip(prices));
        }
        Ok(found)
    }

    /// A price with its tiers, or with its option for another currency. An option can be edited, so
    /// that read is not a lasting one.
    pub(super) async fn price_terms(
        &self,
        id: &str,
        other: Option<&Currency>,
        is_tiered: bool,
    ) -> Result<Value, Stop> {
        let query = match (other, is_tiered) {
            (None, _) => WITH_TIERS.to_owned(),
            (Some(other), true) => format!("?expand[0]=currency_options.{other}.tiers"),
            (Some(_), false) => "?expand[0]=currency_options".to_owned(),
        };
        self.for_price(Locator::v1("prices", id).path() + &query).await
    }

    /// For an endpoint that takes a POST and changes nothing. An error is an answer too.
    pub(super) async fn preview(&self, path: &str, form: String) -> Result<Value, Stop> {
        let mut request = self.request(path.into());
        (request.method, request.body) = ("POST".into(), form.into());
        request.headers.set("content-type", FORM);
        let Some(answer) = self.0.unless_spared(request, Leniency::Price).await? else {
            return Ok(Value::Null);
        };
        let preview = objects::json(&answer);
        match preview.pointer("/error/code").is_some_and(|code| code == "resource_missing") {
            true => self.missing(answer, Leniency::Price),
            false => Ok(preview),
        }
    }

    async fn object(&self, target: String, spared_at: Leniency) -> Result<Value, Stop> {
        // Boxed, so that a call with no look-up does not carry the room for one.
        match Box::pin(self.0.unless_spared(self.request(target), spared_at)).await? {
            Some(answer) if answer.is_success() => Ok(objects::json(&answer)),
            Some(answer) if answer.status != 403 => self.missing(answer, spared_at),
            Some(_) | None => Ok(Value::Null),
        }
    }

    /// A call that can do without the object is sent, and Stripe gives it its own answer.
    fn missing(&self, answer: Answer, spared_at: Leniency) -> Result<Value, Stop> {
        match self.0.spares(spared_at) {
            true => Ok(Value::Null),
            false => Err(Stop(Box::new(Effect::Missing(answer)))),
        }
    }

    fn request(&self, target: String) -> Request {
        let Description { namespace, api_version, .. } = self.0.description;
        objects::get(target, namespace, api_version.as_deref())
    }
}
