//! Prometheus metrics. Every label has a small set of values, which no caller chooses.

use std::time::Duration;

use onceward_core::{AccountId, Code, Span, Verdict};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::ConstGauge,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, &'static str); N];
type OfAccount = [(&'static str, String); 1];

/// By its id, since a label's value is not escaped.
fn of(account: AccountId) -> OfAccount {
    [("account", account.to_string())]
}

pub(crate) struct Metrics {
    own_reads: Family<OfAccount, Counter>,
    calls: Family<Labels<3>, Counter>,
    durations: Family<Labels<1>, Histogram>,
}

/// What is read when the metrics are asked for.
#[derive(Default)]
pub(crate) struct Readings {
    pub calls_under_way: usize,
    pub calls_waiting: usize,
    pub body_bytes: usize,
    pub store_is_up: bool,
    /// Absent while the store is away.
    pub stored: Option<StoredReadings>,
}

pub(crate) struct StoredReadings {
    pub open_reviews: Vec<(&'static str, i64)>,
    pub fullest_cap: f64,
    pub everything_is_stopped: bool,
    pub alerts_waiting: usize,
    pub event_lags: Vec<(AccountId, Span)>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 3.0, 11));
        Self {
            own_reads: Family::default(),
            calls: Family::default(),
            durations: Family::new_with_constructor(histogram),
        }
    }

    pub(crate) fn count(
        &self,
        vendor: &'static str,
        verdict: Verdict,
        code: Option<Code>,
        took: Duration,
    ) {
        let labels = [
            ("vendor", vendor),
            ("verdict", verdict.as_str()),
            ("code", code.map_or("", Code::as_str)),
        ];
        self.calls.get_or_create(&labels).inc();
        self.durations.get_or_create(&[("vendor", vendor)]).observe(took.as_secs_f64());
    }

    pub(crate) fn count_own_read(&self, account: AccountId) {
        self.own_reads.get_or_create(&of(account)).inc();
    }

    pub(crate) fn render(&self, readings: Readings) -> String {
        let gauge = |value: usize| ConstGauge::new(i64::try_from(value).unwrap_or(i64::MAX));
        let mut all = Registry::with_prefix("onceward");
        all.register("calls", "Calls answered by this node", self.calls.clone());
        all.register(
            "own_reads",
            "Reads from a vendor that no caller made",
            self.own_reads.clone(),
        );
        all.register(
            "call_duration_seconds",
            "From request to answer, with the vendor's time",
            self.durations.clone(),
        );
        all.register(
            "calls_under_way",
            "Calls that this node has not finished",
            gauge(readings.calls_under_way),
        );
        all.register(
            "calls_waiting",
            "Calls that wait for an earlier one",
            gauge(readings.calls_waiting),
        );
        all.register(
            "body_bytes",
            "Memory taken by large requests and answers",
            gauge(readings.body_bytes),
        );
        all.register(
            "store_up",
            "Whether a call could be recorded",
            gauge(readings.store_is_up.into()),
        );
        if let Some(stored) = readings.stored {
            let reviews = Family::<Labels<1>, Gauge>::default();
            for (kind, count) in stored.open_reviews {
                reviews.get_or_create(&[("kind", kind)]).set(count);
            }
            let lags = Family::<OfAccount, Gauge>::default();
            for (account, lag) in stored.event_lags {
                lags.get_or_create(&of(account)).set(lag.0 / 1000);
            }
            all.register("event_lag_seconds", "Since an account's events were last read", lags);
            all.register("reviews_open", "Open review items", reviews);
            all.register(
                "fullest_cap_ratio",
                "The used share of the fullest cap",
                ConstGauge::new(stored.fullest_cap),
            );
            all.register(
                "stopped",
                "Whether all traffic is stopped",
                gauge(stored.everything_is_stopped.into()),
            );
            all.register(
                "alerts_waiting",
                "Messages that have not reached their webhook",
                gauge(stored.alerts_waiting),
            );
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        _ = encode(&mut text, &all);
        text
    }
}
