//! Calls on an intent or a charge that exists.

use onceward_core::{Alias, Content, Direction::In, Kind, Movement};

use super::{Pricing, content, cost};
use crate::{
    form::malformed,
    stripe::{
        content::Fields,
        currency::money,
        objects::{amount_of, number},
        reads::Stop,
    },
};

impl Pricing<'_> {
    /// Only a raise counts, since a browser could then confirm the new amount.
    pub(super) async fn update(&self) -> Result<Movement, Stop> {
        let (minor, currency) = (self.params.amount("amount")?, self.params.currency("currency")?);
        // Under a cap for each customer, so does handing the intent to another.
        let is_handed_on = self.needs.customers
            && ["customer", "customer_account"].iter().any(|name| self.params.has(name));
        if minor.is_none() && currency.is_none() && !is_handed_on {
            return Err(self.plain_write());
        }
        let intent = self.look_up_for_price().await?;
        let old = amount_of(&intent);
        let minor = minor.or(old.as_ref().map(|old| old.minor));
        let currency = currency.or(old.as_ref().map(|old| old.currency.clone()));
        match (old, minor.zip(currency).map(|(minor, currency)| money(minor, currency))) {
            (Some(old), Some(new))
                if old.currency == new.currency && new.minor <= old.minor && !is_handed_on =>
            {
                Err(self.plain_write())
            }
            (_, new) => {
                Ok(Movement { cost: cost(new, In), waits_for_payer: true, ..self.on(&intent) })
            }
        }
    }

    pub(super) async fn confirm(&self) -> Result<Movement, Stop> {
        // Today's Stripe rejects these here. One that accepted them would move another amount.
        if self.params.has("amount") || self.params.has("currency") {
            return Err(malformed(
                "A confirm takes no `amount` or `currency`. Update the intent first.",
            )
            .into());
        }
        let stated = self.params.amount("amount_to_confirm")?.unwrap_or(0);
        let intent = self.look_up().await?;
        let amount = amount_of(&intent).map(|own| own.with_minor(own.minor.max(stated)));
        let on_intent = self.on(&intent);
        let content = amount.clone().map(|amount| {
            let fields = Fields::of_confirm(&intent, self.params);
            let (counterparty, confirms) = (fields.payer(), on_intent.target.clone());
            let mut content = content(Kind::Intent, counterparty, Some(amount), fields);
            // Two intents that were made for two customers stay theirs, whichever card pays them.
            content.known_by.retain(|own| confirms.is_none() || !matches!(own, Alias::Card(_)));
            Content { confirms, ..content }
        });
        Ok(Movement { cost: cost(amount, In), content, is_immediate: true, ..on_intent })
    }

    pub(super) async fn capture_intent(&self) -> Result<Movement, Stop> {
        let stated = self.params.amount("amount_to_capture")?;
        let is_final = self.params.flag("final_capture")?.unwrap_or(true);
        let intent = self.look_up_for_price().await?;
        let amount = amount_of(&intent).map(|whole| {
            let received = number(&intent, "amount_received");
            let reached = stated.map_or(whole.minor, |stated| received.saturating_add(stated));
            // Captures in parts can race, and each would see too little received.
            whole.with_minor(if is_final { reached } else { reached.max(whole.minor) })
        });
        Ok(Movement { cost: cost(amount, In), is_immediate: true, ..self.on(&intent) })
    }

    pub(super) async fn capture_charge(&self) -> Result<Movement, Stop> {
        let stated = self.params.amount("amount")?;
        let charge = self.look_up_for_price().await?;
        let amount =
            amount_of(&charge).map(|whole| whole.with_minor(stated.unwrap_or(whole.minor)));
        Ok(Movement { cost: cost(amount, In), is_immediate: true, ..self.on(&charge) })
    }

    /// Its `amount` is the new total.
    pub(super) async fn increment(&self) -> Result<Movement, Stop> {
        let total =
            self.params.amount("amount")?.ok_or_else(|| malformed("This call needs `amount`."))?;
        let intent = self.look_up_for_price().await?;
        let amount = amount_of(&intent).map(|own| own.with_minor(total));
        Ok(Movement { cost: cost(amount, In), ..self.on(&intent) })
    }
}
