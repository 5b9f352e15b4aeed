//! The load generator. It checks that every answer is the one that its customer was due.

use std::{
    net::SocketAddr,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Result, ensure};
use memchr::memmem::find;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

use crate::{
    vendor::{CENTS, DECLINED},
    wire::{Link, request},
};

pub(crate) const PATH: &str = "/v1/payment_intents";
pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
/// Of the calls of [`Traffic::Payments`], the share that are not retries.
pub(crate) const NEW_SHARE: f64 = 19.0 / 20.0;
/// The one who has 100,000 payments in the large store.
pub(crate) const REGULAR: &str = "cus_regular";

/// It starts past the orders that an earlier run left in the large store.
static NEXT_ORDER: LazyLock<AtomicU64> =
    LazyLock::new(|| AtomicU64::new(onceward_host::now().0.unsigned_abs() % 10_u64.pow(10) * 10));

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Traffic {
    Reads,
    /// One payment, under a fresh key each time.
    Retries,
    /// Each with its own customer and order. One in 20 is declined, and one in 20 is a retry of the
    /// one before it under a fresh key.
    Payments,
    /// All for one customer, each with the next order number.
    PaymentsOfOneCustomer,
    /// The same with random numbers. Each could be a retry of one in flight, and so waits for it.
    RandomOrdersOfOneCustomer,
}

#[derive(Clone)]
pub(crate) struct Target {
    pub address: SocketAddr,
    pub secret: Arc<str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub traffic: Traffic,
    pub connections: u32,
    pub length: Duration,
    /// Calls a second, each timed from when it was due. As fast as answers come, if absent.
    pub rate: Option<u32>,
}

pub(crate) struct Timings {
    sorted: Vec<Duration>,
    elapsed: Duration,
    /// How many of the calls should have moved money.
    pub owed: u64,
}

impl Target {
    /// With the vendor's own secret.
    pub(crate) fn direct(address: SocketAddr) -> Self {
        Self { address, secret: "sk_test_bench".into() }
    }
}

impl Timings {
    pub(crate) fn of(mut all: Vec<Duration>, elapsed: Duration) -> Self {
        all.sort_unstable();
        Self { sorted: all, elapsed, owed: 0 }
    }

    pub(crate) fn count(&self) -> u64 {
        self.sorted.len() as u64
    }

    pub(crate) fn per_second(&self) -> f64 {
        self.sorted.len() as f64 / self.elapsed.as_secs_f64()
    }

    pub(crate) fn percentile_us(&self, percent: usize) -> f64 {
        self.sorted
            .get(self.sorted.len() * percent / 100)
            .map_or(f64::NAN, |took| took.as_secs_f64() * 1e6)
    }
}

pub(crate) fn new_customer() -> String {
    format!("cus_{:014x}", rand::random::<u64>() >> 8)
}

pub(crate) fn new_key() -> String {
    uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string()
}

pub(crate) fn form(customer: &str, order: u64) -> String {
    let card = customer.replace("cus_", "pm_");
    format!(
        "amount={CENTS}&currency=usd&customer={customer}&payment_method={card}&confirm=true\
         &off_session=true&description=Pro+plan&metadata[order_id]={order}"
    )
}

impl Load {
    pub(crate) async fn run(self, target: &Target) -> Result<Timings> {
        let (mut callers, mut links, retried) =
            (JoinSet::new(), Vec::new(), (new_customer(), rand::random::<u64>() >> 4));
        for _ in 0..self.connections {
            links.push(Link::to(target.address).await?);
        }
        let began = Instant::now();
        for (number, link) in (0..).zip(links) {
            callers.spawn(self.call(link, number, began, target.secret.clone(), retried.clone()));
        }
        let all = callers.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
        let (took, owed): (Vec<_>, Vec<u64>) = all.into_iter().unzip();
        let owed = if self.traffic == Traffic::Retries { 1 } else { owed.iter().sum() };
        Ok(Timings { owed, ..Timings::of(took.concat(), began.elapsed()) })
    }

    async fn call(
        self,
        mut link: Link,
        number: u32,
        began: Instant,
        secret: Arc<str>,
        retried: (String, u64),
    ) -> Result<(Vec<Duration>, u64)> {
        let (mut took, mut owed, mut last) = (Vec::new(), 0, retried);
        for turn in (number..).step_by(self.connections as usize) {
            let due = self.rate.map(|rate| began + Duration::from_secs(1) * turn / rate);
            if due.unwrap_or_else(Instant::now) - began >= self.length {
                break;
            }
            let is_new;
            (is_new, last) = self.next_payment(took.len() + number as usize, last, took.is_empty());
            let (customer, text) = (&last.0, self.request(&secret, &last));
            // A timer wakes up to a millisecond late, which is no fault of the proxy's.
            let start = match due {
                Some(due) if due > Instant::now() => {
                    sleep_until(due).await;
                    Instant::now()
                }
                late_or_at_once => late_or_at_once.unwrap_or_else(Instant::now),
            };
            link.send(text.as_bytes()).await?;
            let answer = link.receive().await?;
            took.push(start.elapsed());
            let is_declined = customer.starts_with(DECLINED);
            owed += u64::from(is_new && !is_declined);
            let is_right = answer.is_success() != is_declined
                && find(answer.body, customer.as_bytes()).is_some();
            ensure!(is_right, "a wrong answer: {}", String::from_utf8_lossy(answer.body));
        }
        Ok((took, owed))
    }

    /// A customer and an order, with whether they are new.
    fn next_payment(
        self,
        turn: usize,
        last: (String, u64),
        is_first: bool,
    ) -> (bool, (String, u64)) {
        let customer = match (self.traffic, turn % 20) {
            (Traffic::Reads, _) => return (false, ("cus_read".into(), 0)),
            (Traffic::Retries, _) => return (false, last),
            (Traffic::Payments, 7) if !is_first => return (false, last),
            (Traffic::Payments, 17) => new_customer().replace("cus_", DECLINED),
            (Traffic::Payments, _) => new_customer(),
            (Traffic::PaymentsOfOneCustomer, _) => {
                return (true, (REGULAR.to_owned(), NEXT_ORDER.fetch_add(1, Relaxed)));
            }
            (Traffic::RandomOrdersOfOneCustomer, _) => REGULAR.to_owned(),
        };
        (true, (customer, rand::random::<u64>() >> 4))
    }

    fn request(self, secret: &str, (customer, order): &(String, u64)) -> String {
        if self.traffic == Traffic::Reads {
            return request("GET", &format!("{PATH}/pi_read"), secret, "", "");
        }
        let headers = format!("Content-Type: {FORM}\r\nIdempotency-Key: {}\r\n", new_key());
        request("POST", PATH, secret, &headers, &form(customer, *order))
    }
}
