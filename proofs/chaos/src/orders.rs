//! What the application wants paid.

use rand::Rng;

use crate::store::Store;

/// Of each fleet. Finding a lost payment reads its account's events, so the load is spread.
pub(crate) const ACCOUNTS: u32 = 12;
/// After each run of plain orders, a crowd asks a new key for twice its cap.
const PLAIN_RUN: u32 = 500;
const CROWD: u32 = 60;
const CROWD_CENTS: i64 = 1_000;
const CROWD_CAP_CENTS: i64 = 30 * CROWD_CENTS;
/// Never reached. It is there so that the key has a running total to check.
const ROOMY_CAP_CENTS: i64 = 1_000_000_000_000;

/// A scoped key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub account: u32,
    /// Which crowd it is for.
    pub crowd: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Client {
    Retries,
    /// Two workers have picked up one job, and each retries.
    Twins,
    /// Leaves whatever went wrong to the proxy's background work.
    TriesOnce,
}

#[derive(Debug, Clone)]
pub(crate) struct Order {
    pub reference: String,
    pub key: Key,
    pub cents: i64,
    pub customer: u32,
    pub is_intent: bool,
    pub client: Client,
}

impl Key {
    pub(crate) fn name(self) -> String {
        self.crowd.map_or(format!("plain-{}", self.account), |crowd| format!("crowd-{crowd}"))
    }

    pub(crate) fn cap_cents(self) -> i64 {
        if self.crowd.is_some() { CROWD_CAP_CENTS } else { ROOMY_CAP_CENTS }
    }
}

impl Order {
    /// The path and the form.
    pub(crate) fn request(&self) -> (&'static str, String) {
        let Self { reference, cents, customer, .. } = self;
        let form = format!(
            "amount={cents}&currency=usd&customer=cus_{customer}&metadata[order_id]={reference}"
        );
        match self.is_intent {
            true => ("/v1/payment_intents", form + "&payment_method=pm_card_visa&confirm=true"),
            false => ("/v1/charges", form),
        }
    }
}

/// `payments` plain orders, and the crowds between them.
pub(crate) fn make(store: Store, payments: u32, random: &mut impl Rng) -> Vec<Order> {
    let keys = (0..payments).flat_map(|number| {
        let crowd = number / PLAIN_RUN;
        let size = if number % PLAIN_RUN == PLAIN_RUN / 10 { CROWD } else { 0 };
        let of_crowd = Key { account: crowd % ACCOUNTS, crowd: Some(crowd) };
        // Neighbours share an account and a customer, so that only the reference tells them apart.
        let plain = Key { account: number / 2 % ACCOUNTS, crowd: None };
        (0..size).map(move |_| of_crowd).chain([plain])
    });
    let order = |(key, number): (Key, u32)| Order {
        reference: format!("{store}-{number}"),
        key,
        cents: key.crowd.map_or_else(|| 500 * random.random_range(1..=2), |_| CROWD_CENTS),
        customer: number / 2,
        is_intent: random.random(),
        client: match random.random_range(0..100) {
            0..10 => Client::Twins,
            10..15 if key.crowd.is_none() => Client::TriesOnce,
            _ => Client::Retries,
        },
    };
    keys.zip(0..).map(order).collect()
}
