//! What is matched by content, though Stripe bills for it later: usage, and a subscription's items.

use onceward_core::{Content, Counterparty, Field, Kind, Refusal, Role, usage::QUANTITY};

use super::{Pricing, content};
use crate::stripe::{content::Fields, params::root};

impl Pricing<'_> {
    /// For an operation that cannot be priced. Most of those set something, and are safe to repeat.
    pub(in crate::stripe) fn unpriced_content(
        &self,
        name: &str,
    ) -> Result<Option<Content>, Refusal> {
        let whose = |id: Option<&str>| {
            id.map_or(Counterparty::Default, |id| Counterparty::Object(id.to_owned()))
        };
        Ok(match name {
            "billing.meter_events.create" | "v2.billing.meter_events.create" => {
                Some(self.usage(whose(self.params.text("payload[stripe_customer_id]")?)))
            }
            "subscription_items.usage_records.create" => {
                (self.params.text("action")? != Some("set")).then(|| self.usage(whose(self.id())))
            }
            "subscription_items.create" => {
                let subscription = whose(self.params.text("subscription")?);
                Some(content(Kind::SubscriptionItem, subscription, None, Fields::of(self.params)))
            }
            _ => None,
        })
    }

    /// Each field is compared exactly, so that no quantity or dimension reads as noise.
    fn usage(&self, counterparty: Counterparty) -> Content {
        let field = |(name, value): (&str, &str)| Field {
            name: if name == "payload[value]" { QUANTITY } else { name }.to_owned(),
            value: value.to_owned(),
            role: Role::Instrument,
        };
        let given =
            self.params.iter().filter(|(name, value)| root(name) != "expand" && !value.is_empty());
        let mut fields: Vec<Field> = given.map(field).collect();
        fields.sort_by(|one, other| one.name.cmp(&other.name));
        let (kind, known_by) = (Kind::Usage, Vec::new());
        Content { kind, counterparty, amount: None, fields, confirms: None, known_by }
    }
}
