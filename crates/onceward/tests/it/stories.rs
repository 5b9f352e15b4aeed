//! The kinds of dealing that a shop has with its customers, for tests of the books.

use onceward_sandbox::FaultKind;

use crate::support::*;

const INTENTS: &str = "/v1/payment_intents";

pub(crate) type Story = fn(&Customer<'_>);

pub(crate) const STORIES: [Story; 20] = [
    retried_and_partly_refunded,
    trial,
    |own| _ = own.ask("/v1/subscriptions", &own.plan()),
    |own| own.finish(&own.intent("pm_card_threeDSecure2Required"), true),
    |own| _ = own.intent("pm_card_threeDSecure2Required"),
    partly_captured,
    |own| own.finish(&own.intent("pm_usBankAccount"), true),
    |own| own.finish(&own.intent("pm_usBankAccount"), false),
    credited_before_paying,
    credited_after_paying,
    lost_answer,
    paid_in_a_browser_and_refunded_in_the_dashboard,
    all_in_the_dashboard,
    checkout,
    |own| _ = own.authorisation(),
    |own| _ = own.elsewhere(&format!("/v1/charges/{}/capture", own.authorisation()), "amount=300"),
    payouts_of_which_two_are_cancelled,
    partly_reversed_transfer,
    subscription_paid_later,
    declined_and_then_let_go,
];

pub(crate) struct Customer<'a> {
    world: &'a World,
    id: String,
    currency: &'a str,
    amount: u32,
}

fn id(answer: Answer) -> String {
    answer.ok()["id"].as_str().unwrap().to_owned()
}

impl<'a> Customer<'a> {
    pub(crate) fn new(world: &'a World, currency: &'a str, amount: u32) -> Self {
        Self { world, id: id(world.post("/v1/customers", "").send()), currency, amount }
    }

    fn ask(&self, path: &str, form: &str) -> String {
        id(self.world.post(path, form).fresh_key().send())
    }

    /// As a browser or the Dashboard does.
    fn elsewhere(&self, path: &str, form: &str) -> String {
        id(self.world.vendor.directly(path, form).send())
    }

    fn finish(&self, id: &str, paid: bool) {
        self.world.vendor.sandbox.finish(id, paid).unwrap();
    }

    fn sum(&self) -> String {
        format!("amount={}&currency={}", self.amount, self.currency)
    }

    fn order(&self) -> String {
        format!("{}&customer={id}&metadata[order_id]={id}", self.sum(), id = self.id)
    }

    fn intent(&self, method: &str) -> String {
        self.ask(INTENTS, &format!("{}&confirm=true&payment_method={method}", self.order()))
    }

    pub(crate) fn authorisation(&self) -> String {
        self.ask("/v1/charges", &(self.order() + "&capture=false"))
    }

    fn line(&self, list: &str) -> String {
        let Self { id, currency, amount, .. } = self;
        let (price, product) =
            (format!("{list}[0][price_data]"), self.ask("/v1/products", "name=Team"));
        format!(
            "customer={id}&{list}[0][quantity]=1&{price}[currency]={currency}\
             &{price}[unit_amount]={amount}&{price}[product]={product}"
        )
    }

    fn plan(&self) -> String {
        self.line("items") + "&items[0][price_data][recurring][interval]=month"
    }

    fn open_invoice(&self) -> String {
        let Self { id, currency, .. } = self;
        let invoice = self.ask("/v1/invoices", &format!("customer={id}&currency={currency}"));
        self.ask("/v1/invoiceitems", &format!("{}&customer={id}&invoice={invoice}", self.sum()));
        self.ask(&format!("/v1/invoices/{invoice}/finalize"), "")
    }
}

fn retried_and_partly_refunded(own: &Customer<'_>) {
    let charge = own.ask("/v1/charges", &own.order());
    assert_eq!(own.ask("/v1/charges", &own.order()), charge);
    own.ask("/v1/refunds", &format!("charge={charge}&amount=100"));
}

pub(crate) fn trial(own: &Customer<'_>) {
    own.ask("/v1/subscriptions", &(own.plan() + "&trial_period_days=14"));
}

pub(crate) fn partly_captured(own: &Customer<'_>) {
    let intent = own.intent("pm_card_visa&capture_method=manual");
    own.ask(&format!("{INTENTS}/{intent}/capture"), "amount_to_capture=400");
}

pub(crate) fn credited_before_paying(own: &Customer<'_>) {
    let invoice = own.open_invoice();
    own.ask("/v1/credit_notes", &format!("invoice={invoice}&amount=100"));
    own.ask(&format!("/v1/invoices/{invoice}/pay"), "");
}

pub(crate) fn credited_after_paying(own: &Customer<'_>) {
    let invoice = own.ask(&format!("/v1/invoices/{}/pay", own.open_invoice()), "");
    let note = format!("invoice={invoice}&amount=300&refund_amount=200&credit_amount=100");
    own.ask("/v1/credit_notes", &note);
}

pub(crate) fn lost_answer(own: &Customer<'_>) {
    own.world.vendor.fail_next(FaultKind::LoseAnswer);
    assert_eq!(own.world.post("/v1/charges", &own.order()).fresh_key().send().status, 504);
    until("the lost payment to be found", || own.world.node.reviews("unknown").is_empty());
}

fn paid_in_a_browser_and_refunded_in_the_dashboard(own: &Customer<'_>) {
    let intent = own.ask(INTENTS, &own.order());
    own.elsewhere(&format!("{INTENTS}/{intent}/confirm"), "payment_method=pm_card_visa");
    own.elsewhere("/v1/refunds", &format!("payment_intent={intent}"));
}

pub(crate) fn all_in_the_dashboard(own: &Customer<'_>) {
    let charge = own.elsewhere("/v1/charges", &own.order());
    own.elsewhere("/v1/refunds", &format!("charge={charge}&amount=50"));
}

fn checkout(own: &Customer<'_>) {
    let form = own.line("line_items") + "&mode=payment&success_url=https://shop.example";
    own.finish(&own.ask("/v1/checkout/sessions", &form), true);
}

fn payouts_of_which_two_are_cancelled(own: &Customer<'_>) {
    let payout = |name: &str| format!("{}&metadata[payout_id]={name}-{}", own.sum(), own.id);
    let cancel = |id: String| format!("/v1/payouts/{id}/cancel");
    own.ask("/v1/payouts", &payout("kept"));
    own.ask(&cancel(own.ask("/v1/payouts", &payout("own"))), "");
    own.elsewhere(&cancel(own.elsewhere("/v1/payouts", &payout("other"))), "");
}

fn partly_reversed_transfer(own: &Customer<'_>) {
    let form = format!("{}&destination=acct_1&metadata[order_id]={}", own.sum(), own.id);
    own.ask(&format!("/v1/transfers/{}/reversals", own.ask("/v1/transfers", &form)), "amount=70");
}

/// No event ties its charge to it.
fn subscription_paid_later(own: &Customer<'_>) {
    let form = own.plan() + "&payment_behavior=default_incomplete";
    let made = own.world.post("/v1/subscriptions", &form).send().ok();
    own.elsewhere(&format!("/v1/invoices/{}/pay", made["latest_invoice"].as_str().unwrap()), "");
}

fn declined_and_then_let_go(own: &Customer<'_>) {
    let declined = own.order() + "-first&confirm=true&payment_method=pm_card_chargeDeclined";
    assert_eq!(own.world.post(INTENTS, &declined).send().status, 402);
    own.ask("/v1/refunds", &format!("charge={}", own.authorisation()));
}
