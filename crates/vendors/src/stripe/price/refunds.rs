//! Money that goes back: refunds, reversals and credit notes.

use onceward_core::{Aftermath, Counterparty, Direction, Kind, Movement, Price, RefundedPayment};
use serde_json::Value;

use super::{Pricing, content, cost, cost_at, matched, unread, unreadable};
use crate::{
    form::malformed,
    stripe::{
        content::Fields,
        currency::money,
        objects::{amount_of, currency_of, encode, id_of, number},
        params::root,
        reads::{Locator, Stop},
        receipt::{customer_of, is_uncaptured},
    },
};

/// They have no bearing on a credit note's total, and could make a long URL.
const NOT_PREVIEWED: &[&str] = &["expand", "memo", "metadata"];

fn aftermath(is_whole: bool, objects: Vec<String>) -> Aftermath {
    if is_whole { Aftermath::Undoes(objects) } else { Aftermath::Touches(objects) }
}

impl Pricing<'_> {
    pub(super) async fn refund(&self) -> Result<Movement, Stop> {
        let stated = self.params.amount("amount")?;
        let (named, charge, intent) = self.refunded().await?;
        let whole = amount_of(&charge).or_else(|| amount_of(&intent));
        let whole = whole.or(self.stated_amount().ok().filter(|_| named.is_none()));
        let left = left_to_refund(&charge, whole.as_ref().map_or(0, |whole| whole.minor));

        let charge_id = id_of(&charge).or(named.as_deref());
        let intent_id = id_of(&intent).or_else(|| charge.get("payment_intent").and_then(id_of));
        let objects = charge_id.into_iter().chain(intent_id).map(str::to_owned).collect();
        let is_whole = whole.is_some() && stated.is_none_or(|stated| stated >= left);
        let fields =
            Fields::of(self.params).with("charge", charge_id).with("payment_intent", intent_id);
        let counterparty =
            charge_id.map_or_else(|| fields.payer(), |id| Counterparty::Object(id.to_owned()));
        let amount = whole.as_ref().zip(stated).map(|(whole, stated)| whole.with_minor(stated));
        let cost =
            cost(whole.map(|whole| whole.with_minor(stated.unwrap_or(left))), Direction::Out);
        let aftermath = aftermath(is_whole, objects);
        let payer = customer_of(&charge).or_else(|| customer_of(&intent));
        Ok(Movement {
            aftermath,
            refunded: Some(RefundedPayment { payer, was_captured: !is_uncaptured(&charge) }),
            ..matched(cost, content(Kind::Refund, counterparty, amount, fields))
        })
    }

    /// Part or all of the object that the path names, whose field `given` has what went back before.
    pub(super) async fn give_back(
        &self,
        kind: Kind,
        direction: Direction,
        given: &str,
    ) -> Result<Movement, Stop> {
        let stated = self.params.amount("amount")?;
        let object = self.look_up().await?;
        let (whole, id) = (amount_of(&object), self.id().unwrap_or_default().to_owned());
        let left =
            whole.as_ref().map_or(0, |whole| whole.minor.saturating_sub(number(&object, given)));
        let is_whole = whole.is_some() && stated.is_none_or(|stated| stated >= left);
        let aftermath = aftermath(is_whole, vec![id.clone()]);
        let amount = whole.as_ref().zip(stated).map(|(whole, stated)| whole.with_minor(stated));
        let cost = cost(whole.map(|whole| whole.with_minor(stated.unwrap_or(left))), direction);
        let content = content(kind, Counterparty::Object(id), amount, Fields::of(self.params));
        Ok(Movement { aftermath, ..matched(cost, content) })
    }

    /// It counts at its total, whether that is refunded, credited or never collected.
    pub(super) async fn credit_note(&self) -> Result<Movement, Stop> {
        let id =
            self.params.text("invoice")?.ok_or_else(|| malformed("This call needs `invoice`."))?;
        let stated = self.params.amount("amount")?;
        let price = match stated {
            Some(minor) => {
                let invoice = self.reads.get(Locator::v1("invoices", id).path()).await?;
                currency_of(&invoice)
                    .map_or_else(unreadable, |currency| Price::Known(money(minor, currency)))
            }
            None if self.needs.price => {
                let asked =
                    self.params.iter().filter(|(name, _)| !NOT_PREVIEWED.contains(&root(name)));
                let preview = self
                    .reads
                    .for_price(format!("/v1/credit_notes/preview?{}", encode(asked)))
                    .await?;
                amount_of(&preview).map_or_else(unreadable, Price::Known)
            }
            None => unread(),
        };
        let amount = match (&price, stated) {
            (Price::Known(amount), Some(_)) => Some(amount.clone()),
            _ => None,
        };
        let content = content(
            Kind::CreditNote,
            Counterparty::Object(id.to_owned()),
            amount,
            Fields::of(self.params),
        );
        let aftermath = Aftermath::Touches(vec![id.to_owned()]);
        Ok(Movement { aftermath, ..matched(cost_at(price, Direction::Out), content) })
    }

    /// The id that a refund names, then its charge and intent as far as they could be read.
    async fn refunded(&self) -> Result<(Option<String>, Value, Value), Stop> {
        let (charge, intent) = (self.params.text("charge")?, self.params.text("payment_intent")?);
        match (self.id(), charge, intent) {
            (Some(id), None, None) | (None, Some(id), None) => Ok((
                Some(id.to_owned()),
                self.reads.get(Locator::v1("charges", id).path()).await?,
                Value::Null,
            )),
            (None, None, Some(id)) => {
                let intent = self
                    .reads
                    .get(Locator::v1("payment_intents", id).path() + "?expand[]=latest_charge")
                    .await?;
                Ok((
                    Some(id.to_owned()),
                    intent.get("latest_charge").cloned().unwrap_or_default(),
                    intent,
                ))
            }
            // From a customer's balance.
            (None, None, None) if self.params.has("origin") => {
                self.stated_amount()?;
                Ok((None, Value::Null, Value::Null))
            }
            _ => Err(malformed("A refund names one `charge` or one `payment_intent`.").into()),
        }
    }
}

/// Before API version 2025-03-31, `amount_refunded` includes what a partial capture left out.
/// Nothing shows which version captured a charge, so where either could have, this is the larger.
fn left_to_refund(charge: &Value, authorised: u64) -> u64 {
    let is_captured = charge.get("captured") == Some(&Value::Bool(true));
    let captured = charge.get("amount_captured").and_then(Value::as_u64).filter(|_| is_captured);
    let (captured, refunded) = (captured.unwrap_or(authorised), number(charge, "amount_refunded"));
    let may_include_the_rest = refunded >= authorised.saturating_sub(captured);
    if may_include_the_rest { authorised } else { captured }.saturating_sub(refunded)
}
