//! What each priced operation costs, and what it is matched by.

use onceward_core::{
    Aftermath, Answer, Content, Cost, Counterparty, Description, Direction, Effect, Kind, Money,
    Movement, Price, Refusal,
};
use serde_json::Value;

use super::{
    content::{self, Fields},
    currency::money,
    malformed,
    objects::{self, amount_of, id_of, number, text},
    operations::Priced,
    params::Params,
};

pub(super) struct Pricing<'a> {
    /// Its request may be given the amount that it was priced at.
    pub description: &'a mut Description,
    pub params: &'a Params,
    /// From the path.
    pub id: Option<&'a str>,
    /// The object that the request names, once it has been read.
    pub read: Option<&'a Answer>,
}

/// Pricing ended early, with this effect.
struct Stop(Box<Effect>);

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self(Box::new(Effect::Refused(refusal)))
    }
}

fn cost(money: Option<Money>, direction: Direction) -> Option<Cost> {
    let unreadable = "the account's secret may not read the object that holds the amount";
    let price = money.map_or_else(|| Price::Unknown(unreadable.to_owned()), Price::Known);
    Some(Cost { price, count: Some(1), direction })
}

impl Pricing<'_> {
    pub(super) fn effect(mut self, priced: Priced) -> Effect {
        let movement = match priced {
            Priced::Charge => self.create(Kind::Charge, Direction::In),
            Priced::IntentCreate => self.create(Kind::Intent, Direction::In),
            Priced::Transfer => self.create(Kind::Transfer, Direction::Out),
            Priced::Payout => self.create(Kind::Payout, Direction::Out),
            Priced::Refund => self.refund(),
            Priced::ChargeCapture => self.capture_charge(),
            Priced::IntentUpdate => self.update(),
            Priced::IntentConfirm => self.confirm(),
            Priced::IntentCapture => self.capture_intent(),
            Priced::IntentCancel => Ok(self.on(&Value::Null)),
        };
        movement.map_or_else(|Stop(effect)| *effect, |movement| Effect::Moves(Box::new(movement)))
    }

    fn stated_amount(&self) -> Result<Money, Refusal> {
        let both = self.params.amount("amount")?.zip(self.params.currency()?);
        let missing =
            || malformed("This call needs `amount` and `currency`, so that it can be priced.");
        both.map(|(minor, currency)| money(minor, currency)).ok_or_else(missing)
    }

    /// Null if the account's secret may not read it.
    fn look_up(&self, collection: &str, id: Option<&str>, query: &str) -> Result<Value, Stop> {
        match self.read {
            Some(answer) if answer.is_success() => Ok(objects::json(answer)),
            Some(answer) if answer.status == 403 => Ok(Value::Null),
            Some(answer) => Err(Stop(Box::new(Effect::Missing(answer.clone())))),
            None => {
                let Description { namespace, api_version, .. } = &*self.description;
                let target = objects::path(collection, id.unwrap_or_default()) + query;
                let read = objects::get(target, namespace, api_version.as_deref());
                Err(Stop(Box::new(Effect::NeedsRead(read))))
            }
        }
    }

    /// A call on the object that the path names.
    fn on(&self, object: &Value) -> Movement {
        Movement {
            target: text(object, "id").or(self.id).map(str::to_owned),
            ..Movement::default()
        }
    }

    fn create(&self, kind: Kind, direction: Direction) -> Result<Movement, Stop> {
        let amount = self.stated_amount()?;
        let is_immediate = kind != Kind::Intent || self.params.flag("confirm")? == Some(true);
        let fields = Fields::of(self.params);
        let counterparty = if kind.collects() { fields.payer() } else { fields.destination() };
        let content = Content {
            kind,
            counterparty,
            amount: Some(amount.clone()),
            fields: fields.sorted(),
            confirms: None,
        };
        let content = is_immediate.then_some(content);
        Ok(Movement {
            cost: cost(Some(amount), direction),
            content,
            is_immediate,
            ..Movement::default()
        })
    }

    /// Only a raise counts, since a browser could then confirm the new amount.
    fn update(&self) -> Result<Movement, Stop> {
        let (minor, currency) = (self.params.amount("amount")?, self.params.currency()?);
        let plain = || Stop(Box::new(Effect::Write { target: self.id.map(str::to_owned) }));
        if minor.is_none() && currency.is_none() {
            return Err(plain());
        }
        let intent = self.look_up("payment_intents", self.id, "")?;
        let old = amount_of(&intent);
        let minor = minor.or(old.as_ref().map(|old| old.minor));
        let currency = currency.or(old.as_ref().map(|old| old.currency.clone()));
        match (old, minor.zip(currency).map(|(minor, currency)| money(minor, currency))) {
            (Some(old), Some(new)) if old.currency == new.currency && new.minor <= old.minor => {
                Err(plain())
            }
            (_, new) => Ok(Movement { cost: cost(new, Direction::In), ..self.on(&intent) }),
        }
    }

    fn confirm(&self) -> Result<Movement, Stop> {
        // Today's Stripe rejects these here. One that accepted them would move another amount.
        if self.params.has("amount") || self.params.has("currency") {
            return Err(malformed(
                "A confirm takes no `amount` or `currency`. Update the intent first.",
            )
            .into());
        }
        let stated = self.params.amount("amount_to_confirm")?.unwrap_or(0);
        let intent = self.look_up("payment_intents", self.id, "")?;
        let amount = amount_of(&intent).map(|own| own.with_minor(own.minor.max(stated)));
        let on_intent = self.on(&intent);
        let content = amount.clone().map(|amount| {
            let fields = content::of_confirm(&intent, self.params);
            let (counterparty, confirms) = (fields.payer(), on_intent.target.clone());
            Content {
                kind: Kind::Intent,
                counterparty,
                amount: Some(amount),
                fields: fields.sorted(),
                confirms,
            }
        });
        Ok(Movement { cost: cost(amount, Direction::In), content, is_immediate: true, ..on_intent })
    }

    fn capture_intent(&self) -> Result<Movement, Stop> {
        let stated = self.params.amount("amount_to_capture")?;
        let is_final = self.params.flag("final_capture")?.unwrap_or(true);
        let intent = self.look_up("payment_intents", self.id, "")?;
        let amount = amount_of(&intent).map(|whole| {
            let received = number(&intent, "amount_received");
            let reached = stated.map_or(whole.minor, |stated| received.saturating_add(stated));
            // Captures in parts can race, and each would see too little received.
            whole.with_minor(if is_final { reached } else { reached.max(whole.minor) })
        });
        Ok(Movement { cost: cost(amount, Direction::In), is_immediate: true, ..self.on(&intent) })
    }

    fn capture_charge(&self) -> Result<Movement, Stop> {
        let stated = self.params.amount("amount")?;
        let charge = self.look_up("charges", self.id, "")?;
        let amount =
            amount_of(&charge).map(|whole| whole.with_minor(stated.unwrap_or(whole.minor)));
        Ok(Movement { cost: cost(amount, Direction::In), is_immediate: true, ..self.on(&charge) })
    }

    fn refund(&mut self) -> Result<Movement, Stop> {
        let stated = self.params.amount("amount")?;
        let (named, charge, intent) = self.refunded()?;
        let whole = amount_of(&charge).or_else(|| amount_of(&intent));
        let whole = whole.or(self.stated_amount().ok().filter(|_| named.is_none()));
        let is_captured = charge.get("captured") == Some(&Value::Bool(true));
        let paid = whole.as_ref().map_or(0, |whole| whole.minor);
        let paid = charge
            .get("amount_captured")
            .and_then(Value::as_u64)
            .filter(|_| is_captured)
            .unwrap_or(paid);
        let left = paid.saturating_sub(number(&charge, "amount_refunded"));
        if stated.is_none() && is_captured && left > 0 {
            self.pin_amount(left);
        }

        let charge_id = id_of(&charge).or(named.as_deref());
        let intent_id = id_of(&intent).or_else(|| charge.get("payment_intent").and_then(id_of));
        let objects = charge_id.into_iter().chain(intent_id).map(str::to_owned).collect();
        let is_whole = whole.is_some() && stated.is_none_or(|stated| stated >= left);
        let fields = Fields::of(self.params).of_refund(charge_id, intent_id);
        let content = Content {
            kind: Kind::Refund,
            counterparty: charge_id
                .map_or_else(|| fields.payer(), |id| Counterparty::Object(id.to_owned())),
            amount: whole.as_ref().zip(stated).map(|(whole, stated)| whole.with_minor(stated)),
            fields: fields.sorted(),
            confirms: None,
        };
        Ok(Movement {
            cost: cost(whole.map(|whole| whole.with_minor(stated.unwrap_or(left))), Direction::Out),
            content: Some(content),
            target: None,
            is_immediate: true,
            aftermath: if is_whole {
                Aftermath::Undoes(objects)
            } else {
                Aftermath::Touches(objects)
            },
        })
    }

    /// The id that a refund names, then its charge and intent as far as they could be read.
    fn refunded(&self) -> Result<(Option<String>, Value, Value), Stop> {
        let (charge, intent) = (self.params.text("charge")?, self.params.text("payment_intent")?);
        match (self.id, charge, intent) {
            (Some(id), None, None) | (None, Some(id), None) => {
                Ok((Some(id.to_owned()), self.look_up("charges", Some(id), "")?, Value::Null))
            }
            (None, None, Some(id)) => {
                let intent =
                    self.look_up("payment_intents", Some(id), "?expand[]=latest_charge")?;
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

    /// What is left to refund can grow before the call arrives, if an earlier refund fails.
    fn pin_amount(&mut self, minor: u64) {
        let request = &mut self.description.request;
        let separator = if request.body.is_empty() { "" } else { "&" };
        request.body =
            [&request.body, format!("{separator}amount={minor}").as_bytes()].concat().into();
        request.headers.set("content-type", "application/x-www-form-urlencoded");
    }
}
