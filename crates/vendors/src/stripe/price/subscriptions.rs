//! A new subscription counts at its first invoice, as Stripe previews it.

use onceward_core::{Direction, Kind, Movement, Price};

use super::{Pricing, billing::items_in, content, cost_at, lines::within, matched, unread};
use crate::stripe::{
    content::Fields,
    objects::{encode, money_in, text},
    params::root,
    reads::Stop,
};

const AS_THEY_ARE: &[&str] =
    &["automatic_tax", "currency", "customer", "customer_account", "discounts", "on_behalf_of"];
const AS_DETAILS: &[&str] = &["billing_mode", "billing_schedules", "default_tax_rates", "items"];
/// Old API versions take a subscription's one item at the top level.
const AS_AN_ITEM: &[&str] = &["plan", "price", "quantity"];
/// A trial of one second would make any subscription free, so the preview is of a whole period.
const DEFERRING: &[&str] = &[
    "billing_cycle_anchor",
    "billing_cycle_anchor_config",
    "cancel_at",
    "trial_end",
    "trial_from_plan",
    "trial_period_days",
];
/// These cannot raise the first invoice.
const IDLE: &[&str] = &[
    "application_fee_percent",
    "billing",
    "billing_thresholds",
    "cancel_at_period_end",
    "collection_method",
    "coupon",
    "days_until_due",
    "default_payment_method",
    "default_source",
    "description",
    "expand",
    "invoice_settings",
    "metadata",
    "off_session",
    "payment_behavior",
    "payment_settings",
    "pending_invoice_item_interval",
    "promotion_code",
    "prorate",
    "proration_behavior",
    "source",
    "transfer_data",
    "trial_settings",
];

/// Whether a parameter of a new subscription can make its first invoice less than a period's price.
pub(in crate::stripe) fn defers_billing(name: &str) -> bool {
    DEFERRING.contains(&root(name)) || name.contains("[current_trial]")
}

impl Pricing<'_> {
    pub(super) async fn subscription(&self) -> Result<Movement, Stop> {
        let is_priced = self.counts_ahead() || (self.needs.price && !self.starts_free()?);
        let (price, parts) = if is_priced { self.first_invoice().await? } else { (unread(), None) };
        let waits_for_payer = self.params.text("payment_behavior")? == Some("default_incomplete");
        let fields = Fields::of(self.params).with("customer", self.id());
        let content = content(Kind::Subscription, fields.payer(), None, fields);
        Ok(Movement { parts, waits_for_payer, ..matched(cost_at(price, Direction::In), content) })
    }

    fn starts_free(&self) -> Result<bool, Stop> {
        let has_trial = self.params.text("trial_period_days")?.is_some_and(|days| days != "0")
            || self.params.text("trial_end")?.is_some_and(|end| end != "now");
        Ok(has_trial && !self.params.has("add_invoice_items"))
    }

    /// With the customer's pending items, which that invoice takes in.
    async fn first_invoice(&self) -> Result<(Price, Option<Vec<String>>), Stop> {
        let mut asked: Vec<(String, &str)> =
            self.id().map(|id| ("customer".into(), id)).into_iter().collect();
        for (name, value) in self.params.iter() {
            let name = match root(name) {
                own if IDLE.contains(&own) || defers_billing(name) => continue,
                own if AS_THEY_ARE.contains(&own) => name.to_owned(),
                own if AS_DETAILS.contains(&own) => within("subscription_details", name),
                own if AS_AN_ITEM.contains(&own) => within("subscription_details[items][0]", name),
                // The preview spells an item's period another way.
                "add_invoice_items" if name.contains("][period][") => continue,
                "add_invoice_items" => name.replacen("add_", "", 1),
                other => return Ok((Price::Unknown(format!("a preview has no `{other}`")), None)),
            };
            let of_plan = name.strip_suffix("[plan]").filter(|_| !name.contains("[metadata]"));
            asked.push((of_plan.map(|item| format!("{item}[price]")).unwrap_or(name), value));
        }
        let preview = self.reads.preview("/v1/invoices/create_preview", encode(asked)).await?;
        let said = |name| text(preview.get("error")?, name);
        let price = money_in(&preview, "amount_due").map_or_else(
            || {
                let why = said("message").unwrap_or("no amount").trim_end_matches('.');
                Price::Unknown(format!("Stripe's preview of the first invoice gave: {why}"))
            },
            Price::Known,
        );
        Ok((price, preview.get("lines").map(|lines| items_in(lines).collect())))
    }
}
