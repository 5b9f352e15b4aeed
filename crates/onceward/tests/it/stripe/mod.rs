//! Every way past a cap or a scope at Stripe, and the retries of billing calls.

mod caps;
mod invoices;
mod live;
mod retries;
mod scope;

use http::{Method, Response};
use serde_json::{Value, json};

use crate::support::*;

/// Made at the vendor, in this order. `$NAME` stands for an earlier one's id.
const OBJECTS: &str = "
    CUSTOMER   customers
    PRICE      prices currency=usd&unit_amount=1500&recurring[interval]=month
    CHARGE     charges amount=4000&currency=usd&customer=$CUSTOMER&application_fee_amount=300&transfer_data[destination]=acct_seller
    HOLD       charges amount=4000&currency=usd&customer=$CUSTOMER&capture=false
    INTENT     payment_intents amount=2000&currency=usd&customer=$CUSTOMER&transfer_data[destination]=acct_seller
    AUTHORISED payment_intents amount=2000&currency=usd&customer=$CUSTOMER&confirm=true&capture_method=manual&payment_method_options[card][request_overcapture]=if_available
    REFUND     refunds charge=$CHARGE&amount=1000
    TRANSFER   transfers amount=2500&currency=usd&destination=acct_seller
    PAYOUT     payouts amount=800&currency=usd&destination=ba_seller
    PLAN       subscriptions customer=$CUSTOMER&items[0][price]=$PRICE
    DRAFT      invoices customer=$CUSTOMER
    DRAFT_ITEM invoiceitems customer=$CUSTOMER&invoice=$DRAFT&amount=900&currency=usd
    PAID       invoices customer=$CUSTOMER
    PAID_ITEM  invoiceitems customer=$CUSTOMER&invoice=$PAID&amount=900&currency=usd
    RECEIPT    invoices/$PAID/pay
    METHOD     payment_methods type=card
    ATTACHED   payment_methods/$METHOD/attach customer=$CUSTOMER
";
/// Each is allowed by its wildcard, so that no operation is named exactly.
const RESOURCES: &str = "account_links account_sessions accounts accounts.external_accounts accounts.login_links \
    application_fees.refunds apps.secrets balance_settings billing.credit_grants billing.meter_events \
    billing_portal.sessions charges checkout.sessions climate.orders coupons credit_notes customer_sessions customers \
    customers.balance_transactions disputes ephemeral_keys events file_links files forwarding.requests invoice_items \
    invoices invoices.line_items issuing.authorizations issuing.cardholders issuing.cards issuing.disputes \
    payment_intents payment_links payment_methods payouts prices promotion_codes quotes refunds sources \
    subscription_items subscription_schedules subscriptions terminal.connection_tokens terminal.readers \
    terminal.refunds topups transfers transfers.reversals treasury.credit_reversals treasury.debit_reversals \
    treasury.financial_accounts treasury.inbound_transfers treasury.outbound_payments treasury.outbound_transfers \
    v2.billing.meter_event_session v2.billing.meter_event_stream v2.billing.meter_events v2.core.account_links \
    v2.core.accounts v2.core.event_destinations v2.core.vault.us_bank_accounts v2.money_management.inbound_transfers \
    v2.money_management.outbound_payments v2.money_management.outbound_setup_intents \
    v2.money_management.payout_intents webhook_endpoints";

struct Shop {
    world: World,
    /// The longest name first, so that `$PAID` does not cut into `$PAID_ITEM`.
    ids: Vec<(String, String)>,
}

/// A scoped key.
struct Key {
    name: String,
    secret: String,
}

fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().map(str::trim).filter(|row| !row.is_empty())
}

impl Shop {
    fn open() -> Self {
        let mut shop = Self { world: World::start(), ids: Vec::new() };
        // Objects of kinds that the sandbox does not keep.
        shop.world.vendor.intercept(|request| {
            let (id, amount) = match request.uri().path() {
                "/v1/disputes/dp_1" => ("dp_1", json!(4000)),
                "/v2/money_management/payout_intents/poi_1" => {
                    ("poi_1", json!({"value": 600, "currency": "usd"}))
                }
                _ => return None,
            };
            Some(Response::new(json!({"id": id, "amount": amount, "currency": "usd"}).to_string()))
        });
        shop.restock();
        shop
    }

    /// Makes each of `OBJECTS` anew.
    fn restock(&mut self) {
        self.ids.clear();
        for row in rows(OBJECTS) {
            let (name, line) = row.split_once(' ').unwrap();
            let made = self.directly(line.trim()).send().ok();
            self.remember(name, &made);
        }
        let fees = self.directly("GET application_fees").send().ok();
        self.remember("FEE", &fees["data"][0]);
    }

    fn remember(&mut self, name: &str, object: &Value) {
        self.ids.push((format!("${name}"), object["id"].as_str().unwrap().to_owned()));
        self.ids.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    }

    fn fill(&self, text: &str) -> String {
        self.ids.iter().fold(text.to_owned(), |text, (name, id)| text.replace(name, id))
    }

    /// From `[METHOD] PATH [BODY]`. The method is POST, and the path is under /v1/, unless they say.
    fn call_at(&self, base_url: &str, line: &str) -> Call {
        let line = self.fill(line);
        let method =
            [Method::GET, Method::DELETE].into_iter().find(|own| line.starts_with(own.as_str()));
        let rest = line.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == ' ');
        let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
        let (version, media_type) =
            if path.starts_with("v2/") { ("", "json") } else { ("v1/", "x-www-form-urlencoded") };
        Call::new(
            method.unwrap_or(Method::POST),
            &format!("{base_url}/{version}{path}"),
            body.to_owned(),
        )
        .header("content-type", &format!("application/{media_type}"))
    }

    fn directly(&self, line: &str) -> Call {
        self.call_at(&self.world.vendor.sandbox.url(), line).bearer(SECRET)
    }

    fn call(&self, key: &Key, line: &str) -> Call {
        self.call_at(&self.world.node.url, line).bearer(&key.secret).fresh_key()
    }

    /// It may call all of `RESOURCES`, unless `policy` says otherwise.
    fn key(&self, mut policy: Value) -> Key {
        if policy["allow"].is_null() {
            policy["allow"] = RESOURCES.split_whitespace().map(|own| format!("{own}.*")).collect();
        }
        let name = format!("key-{}", rand::random::<u64>());
        Key { secret: self.world.node.new_key(&name, policy), name }
    }

    fn spent(&self, key: &Key) -> Value {
        self.world.node.list(&format!("/spend?key={}", key.name))[0]["spent"].clone()
    }

    /// How many requests have reached the vendor, short of reads and previews.
    fn writes(&self) -> usize {
        let all = self.world.vendor.received().into_iter();
        all.filter(|own| own.method() != Method::GET && !own.uri().path().ends_with("preview"))
            .count()
    }

    #[track_caller]
    fn assert_refused(&self, key: &Key, line: &str, code: &str) {
        let (before, answer) = (self.writes(), self.call(key, line).send());
        let got = (answer.verdict(), answer.json["error"]["code"].as_str(), self.writes());
        assert_eq!(got, ("refused", Some(code), before), "{line}: {}", answer.body);
    }
}
