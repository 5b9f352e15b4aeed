//! Invoices, their items, and a customer's balance.

use onceward_core::{Content, Currency, Direction, Kind, Money, Movement, Price};
use serde_json::Value;

use super::{Pricing, content, cost, cost_at, lines::Line, matched, unread};
use crate::{
    form::malformed,
    stripe::{
        content::Fields,
        currency::money,
        objects::{currency_of, escape, id_of, money_in, text},
        reads::{Locator, Prices, Stop},
    },
};

/// An invoice has up to 250 items.
const MOST_PAGES_OF_LINES: usize = 4;
/// Where these stand since API version 2025-03-31, and before it.
const ITEM: &[&str] = &["/parent/invoice_item_details/invoice_item", "/invoice_item"];
const SUBSCRIPTION: &[&str] = &["/parent/subscription_details/subscription", "/subscription"];

fn id_at(object: &Value, places: &[&str]) -> Option<String> {
    places.iter().find_map(|place| id_of(object.pointer(place)?)).map(str::to_owned)
}

/// The invoice items in a list of lines.
pub(super) fn items_in(lines: &Value) -> impl Iterator<Item = String> {
    let lines = lines.get("data").and_then(Value::as_array).into_iter().flatten();
    lines.filter_map(|line| id_at(line, ITEM))
}

/// What a customer will owe comes in, and a credit goes out.
fn direction(minor: i64) -> Direction {
    if minor < 0 { Direction::Out } else { Direction::In }
}

impl Pricing<'_> {
    /// Finalising, sending and paying one invoice count once.
    pub(super) async fn invoice(&self, kind: Option<Kind>) -> Result<Movement, Stop> {
        let is_paid_elsewhere = kind == Some(Kind::InvoicePayment)
            && self.params.flag("paid_out_of_band")? == Some(true);
        if is_paid_elsewhere || (kind.is_none() && !self.needs.price) {
            return Err(self.plain_write());
        }
        let invoice =
            if kind.is_some() { self.look_up().await? } else { self.look_up_for_price().await? };
        let on_invoice = self.on(&invoice);
        // Its total, unlike what is due, is the same when a retry reads it.
        let content = kind.zip(money_in(&invoice, "total")).map(|(kind, total)| {
            let (fields, confirms) =
                (Fields::of_invoice(&invoice, self.params), on_invoice.target.clone());
            Content { confirms, ..content(kind, fields.payer(), Some(total), fields) }
        });
        let cost = cost(money_in(&invoice, "amount_remaining"), Direction::In);
        let parts = Some(self.parts_of(&invoice).await?);
        let waits_for_payer = kind != Some(Kind::InvoicePayment)
            && text(&invoice, "collection_method") == Some("send_invoice");
        let is_immediate = kind.is_some();
        Ok(Movement { cost, content, is_immediate, parts, waits_for_payer, ..on_invoice })
    }

    /// The items on an invoice, and the subscription that it is the first invoice of.
    async fn parts_of(&self, invoice: &Value) -> Result<Vec<String>, Stop> {
        let is_first = text(invoice, "billing_reason") == Some("subscription_create");
        let subscription = id_at(invoice, SUBSCRIPTION).filter(|_| is_first);
        let mut parts: Vec<String> = subscription.into_iter().collect();
        let mut page = invoice.get("lines").cloned().unwrap_or_default();
        // An invoice shows its first lines only.
        for _ in 0..MOST_PAGES_OF_LINES {
            parts.extend(items_in(&page));
            let last = page.get("data").and_then(|lines| text(lines.as_array()?.last()?, "id"));
            let has_more = self.needs.price && page.get("has_more") == Some(&Value::Bool(true));
            let Some((invoice, last)) = self.locator.zip(last).filter(|_| has_more) else { break };
            page = self
                .reads
                .for_price(format!(
                    "{}/lines?limit=100&starting_after={}",
                    invoice.path(),
                    escape(last)
                ))
                .await?;
        }
        Ok(parts)
    }

    /// For a call that cannot be priced: the invoice whose total it may change.
    pub(in crate::stripe) async fn changed_invoice(&self) -> Result<Option<String>, Stop> {
        Ok(match self.locator.map(|own| own.collection.as_str()) {
            Some("/v1/invoices") => self.id().map(str::to_owned),
            Some("/v1/invoiceitems") => id_at(&self.look_up_for_price().await?, &["/invoice"]),
            _ => None,
        })
    }

    pub(super) async fn invoice_item(&self) -> Result<Movement, Stop> {
        let stated = self.signed_amount()?;
        let line = if self.needs.price || stated.is_some() {
            Some(self.line("", None, &Prices::new()).await?)
        } else {
            None
        };
        let cost = match line {
            Some(Line::Sum { minor, currency }) => {
                let currency =
                    if currency.is_some() { currency } else { self.item_currency().await? };
                // Stripe can finalise its invoice without another call through the proxy.
                let sum = Some(minor.unsigned_abs());
                let sum = if self.counts_ahead() { self.with_tax(sum).await? } else { sum };
                cost(sum.zip(currency).map(|(sum, own)| money(sum, own)), direction(minor))
            }
            Some(Line::Unknown(why)) => cost_at(Price::Unknown(why.into()), Direction::In),
            None => cost_at(unread(), Direction::In),
        };
        let (fields, amount) = (Fields::of(self.params), stated.map(|(amount, _)| amount));
        let part_of = self.params.text("invoice")?.map(str::to_owned);
        Ok(Movement {
            part_of,
            ..matched(cost, content(Kind::InvoiceItem, fields.payer(), amount, fields))
        })
    }

    pub(super) fn change_balance(&self) -> Result<Movement, Stop> {
        let missing =
            || malformed("This call needs `amount` and `currency`, so that it can be priced.");
        let (amount, direction) = self.signed_amount()?.ok_or_else(missing)?;
        let fields = Fields::of(self.params).with("customer", self.id());
        let content =
            content(Kind::BalanceTransaction, fields.payer(), Some(amount.clone()), fields);
        Ok(matched(cost(Some(amount), direction), content))
    }

    /// A customer is created or updated with `balance`. The change counts.
    pub(super) async fn set_balance(&self) -> Result<Movement, Stop> {
        let new = self.params.signed("balance")?.unwrap_or(0);
        if !self.needs.price {
            return Err(self.plain_write());
        }
        let customer = self.look_up_for_price().await?;
        if self.locator.is_some() && customer.is_null() {
            return Ok(Movement { cost: cost(None, direction(new)), ..Movement::default() });
        }
        let change =
            new.saturating_sub(customer.get("balance").and_then(Value::as_i64).unwrap_or(0));
        if change == 0 {
            return Err(self.plain_write());
        }
        let amount = self
            .billing_currency(&customer)
            .await?
            .map(|currency| money(change.unsigned_abs(), currency));
        Ok(Movement { cost: cost(amount, direction(change)), ..Movement::default() })
    }

    fn signed_amount(&self) -> Result<Option<(Money, Direction)>, Stop> {
        let both = self.params.signed("amount")?.zip(self.params.currency("currency")?);
        Ok(both.map(|(minor, currency)| (money(minor.unsigned_abs(), currency), direction(minor))))
    }

    /// For an item that states none.
    async fn item_currency(&self) -> Result<Option<Currency>, Stop> {
        for (name, collection) in
            [("invoice", "invoices"), ("subscription", "subscriptions"), ("customer", "customers")]
        {
            if let Some(id) = self.params.text(name)? {
                let object = self.reads.for_price(Locator::v1(collection, id).path()).await?;
                return if object.is_null() {
                    Ok(None)
                } else {
                    self.billing_currency(&object).await
                };
            }
        }
        Ok(None)
    }

    /// A customer who has never been billed takes the account's currency.
    async fn billing_currency(&self, object: &Value) -> Result<Option<Currency>, Stop> {
        if let Some(own) = currency_of(object) {
            return Ok(Some(own));
        }
        let account = self.reads.for_price("/v1/account".into()).await?;
        Ok(text(&account, "default_currency").and_then(|code| code.parse().ok()))
    }
}
