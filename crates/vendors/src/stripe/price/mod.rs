//! What each priced operation costs, and what it is matched by.
//!
//! A request that defeats its pricing is `Price::Unknown`, never `Price::Unpriceable`: keys name
//! these operations as a matter of course, and one odd parameter must not lift their caps.

mod billing;
mod checkout;
mod decimal;
mod lines;
mod payments;
mod prices;
mod refunds;
mod subscriptions;
mod usage;

use onceward_core::{
    Content, Cost, Counterparty, Digest,
    Direction::{self, In, Out},
    Effect, Kind, Leniency, Money, Movement, Needs, Price, Refusal,
};
use serde_json::Value;

pub(super) use self::subscriptions::defers_billing;
use super::{
    content::Fields,
    currency::money,
    objects::{amount_of, text},
    operations::Priced,
    params::Params,
    reads::{Locator, Reads, Stop},
};
use crate::form::malformed;

/// Where v2, and a credit grant, state an amount and its currency.
const STATED: &[(&str, &str)] = &[
    ("amount[value]", "amount[currency]"),
    ("amount[monetary][value]", "amount[monetary][currency]"),
];

pub(super) struct Pricing<'a> {
    pub params: &'a Params,
    /// From the path.
    pub locator: Option<&'a Locator<'a>>,
    pub reads: &'a Reads<'a>,
    pub needs: Needs,
}

const UNREADABLE: &str = "the account's secret may not read the object that holds the amount";

fn unreadable() -> Price {
    Price::Unknown(UNREADABLE.into())
}

/// Where reading the price would serve no cap.
fn unread() -> Price {
    Price::Unknown("no cap asked for it".into())
}

fn cost_at(price: Price, direction: Direction) -> Option<Cost> {
    Some(Cost { price, count: Some(1), direction })
}

fn cost(money: Option<Money>, direction: Direction) -> Option<Cost> {
    cost_at(money.map_or_else(unreadable, Price::Known), direction)
}

pub(super) fn content(
    kind: Kind,
    counterparty: Counterparty,
    amount: Option<Money>,
    fields: Fields,
) -> Content {
    let is_paid_in = kind.collects() || kind == Kind::Subscription;
    let known_by = if is_paid_in { fields.aliases(&counterparty) } else { Vec::new() };
    Content { kind, counterparty, amount, fields: fields.sorted(), confirms: None, known_by }
}

/// Nothing for a guest who is not named, since equal baskets say nothing of who fills them.
fn offer(amount: Option<Money>, fields: Fields) -> Option<Content> {
    let mut offer = content(Kind::Intent, fields.payer(), amount, fields);
    if offer.counterparty == Counterparty::Default {
        offer.counterparty = Counterparty::Details(Digest::of([offer.known_by.first()?.token()]));
    }
    Some(offer)
}

/// Money that moves at once, and is matched by content.
fn matched(cost: Option<Cost>, content: Content) -> Movement {
    Movement { cost, content: Some(content), is_immediate: true, ..Movement::default() }
}

impl<'a> Pricing<'a> {
    /// What may need a look-up is boxed, so that a plain payment's future stays small.
    pub(super) async fn movement(&self, priced: Priced) -> Result<Movement, Stop> {
        match priced {
            Priced::Balance => Box::pin(self.set_balance()).await,
            Priced::BalanceTransaction => self.change_balance(),
            Priced::Cancel => Ok(self.on(&Value::Null)),
            Priced::Charge => self.create(Kind::Charge, In),
            Priced::ChargeCapture => Box::pin(self.capture_charge()).await,
            Priced::Checkout => Box::pin(self.checkout()).await,
            Priced::CreditGrant => self.create(Kind::BalanceTransaction, Out),
            Priced::CreditNote => Box::pin(self.credit_note()).await,
            Priced::FeeRefund => {
                Box::pin(self.give_back(Kind::FeeRefund, Out, "amount_refunded")).await
            }
            Priced::IntentCapture => Box::pin(self.capture_intent()).await,
            Priced::IntentConfirm => Box::pin(self.confirm()).await,
            Priced::IntentCreate => self.create(Kind::Intent, In),
            Priced::IntentIncrement => Box::pin(self.increment()).await,
            Priced::IntentUpdate => Box::pin(self.update()).await,
            Priced::InvoiceFinalize => {
                Box::pin(self.invoice(Some(Kind::InvoiceFinalisation))).await
            }
            Priced::InvoiceItem => Box::pin(self.invoice_item()).await,
            Priced::InvoicePay => Box::pin(self.invoice(Some(Kind::InvoicePayment))).await,
            Priced::InvoiceSend => Box::pin(self.invoice(None)).await,
            Priced::Payout => self.create(Kind::Payout, Out),
            Priced::Reversal => {
                Box::pin(self.give_back(Kind::Reversal, In, "amount_reversed")).await
            }
            Priced::Purchase => self.purchase(),
            Priced::Refund => Box::pin(self.refund()).await,
            Priced::Subscription => Box::pin(self.subscription()).await,
            Priced::TopUp => self.create(Kind::TopUp, In),
            Priced::Transfer => self.create(Kind::Transfer, Out),
            Priced::WholeIn => Box::pin(self.whole(In)).await,
            Priced::WholeOut => Box::pin(self.whole(Out)).await,
        }
    }

    fn id(&self) -> Option<&'a str> {
        self.locator.map(|locator| locator.id)
    }

    /// The object that the path names. Null if the account's secret may not read it.
    async fn look_up(&self) -> Result<Value, Stop> {
        let Some(locator) = self.locator else { return Ok(Value::Null) };
        self.reads.get(locator.path()).await
    }

    /// The same, where it tells only the call's price.
    async fn look_up_for_price(&self) -> Result<Value, Stop> {
        let Some(locator) = self.locator else { return Ok(Value::Null) };
        self.reads.for_price(locator.path()).await
    }

    /// Whether a cap counts what a customer has yet to pay.
    fn counts_ahead(&self) -> bool {
        self.needs.price && self.needs.leniency == Leniency::Nothing
    }

    /// A call on the object that the path names.
    fn on(&self, object: &Value) -> Movement {
        let target = text(object, "id").or(self.id()).map(str::to_owned);
        Movement { target, ..Movement::default() }
    }

    /// This request turns out to move no money.
    fn plain_write(&self) -> Stop {
        Stop(Box::new(Effect::Write { target: self.id().map(str::to_owned) }))
    }

    fn stated_amount(&self) -> Result<Money, Refusal> {
        let nested =
            STATED.iter().find(|(amount, _)| self.params.iter().any(|(name, _)| name == *amount));
        let (amount, currency) = nested.unwrap_or(&("amount", "currency"));
        let both = self.params.amount(amount)?.zip(self.params.currency(currency)?);
        let missing = || {
            malformed(format!(
                "This call needs `{amount}` and `{currency}`, so that it can be priced."
            ))
        };
        both.map(|(minor, currency)| money(minor, currency)).ok_or_else(missing)
    }

    fn create(&self, kind: Kind, direction: Direction) -> Result<Movement, Stop> {
        let amount = self.stated_amount()?;
        let cost = cost(Some(amount.clone()), direction);
        if kind == Kind::Intent && self.params.flag("confirm")? != Some(true) {
            let offer = offer(Some(amount), Fields::of(self.params));
            return Ok(Movement { cost, waits_for_payer: true, offer, ..Movement::default() });
        }
        let fields = Fields::of(self.params);
        let is_paid_out = matches!(kind, Kind::Transfer | Kind::Payout);
        let counterparty = if is_paid_out { fields.destination() } else { fields.payer() };
        Ok(matched(cost, content(kind, counterparty, Some(amount), fields)))
    }

    fn purchase(&self) -> Result<Movement, Stop> {
        let price = if self.params.has("amount") && self.params.has("currency") {
            Price::Known(self.stated_amount()?)
        } else {
            Price::Unknown("it does not give both `amount` and `currency`".into())
        };
        Ok(Movement { cost: cost_at(price, Out), ..Movement::default() })
    }

    async fn whole(&self, direction: Direction) -> Result<Movement, Stop> {
        let object = self.look_up_for_price().await?;
        Ok(Movement { cost: cost(amount_of(&object), direction), ..self.on(&object) })
    }
}
