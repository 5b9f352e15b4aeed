//! Many unknown claims in one search, against a Stripe that filters and pages its lists.

use std::collections::BTreeMap;

use onceward_core::machine::{Conclusion, Miss};

use super::*;
use crate::{Found, testing::Noting};

const CROWD: i64 = 2_000;
const CHARGE: &str = "charges amount=5&currency=usd";

#[derive(Default)]
struct Busy {
    /// By path, oldest first. A list that is absent may not be read.
    lists: BTreeMap<&'static str, Vec<Value>>,
    /// A read whose target has this gets no answer.
    fails_at: Option<&'static str>,
}

impl Busy {
    fn with_events() -> Self {
        let lists = ["/v1/events", "/v1/charges"].map(|path| (path, Vec::new()));
        Self { lists: lists.into(), fails_at: None }
    }

    fn without_events() -> Self {
        Self { lists: [("/v1/charges", Vec::new())].into(), fails_at: None }
    }

    fn emit(&mut self, kind: &str, object: &Value, key: &str) {
        let Some(events) = self.lists.get_mut("/v1/events") else { return };
        events.push(json!({
            "id": format!("evt_{}", events.len()), "type": kind, "created": object["created"],
            "data": {"object": object}, "request": {"idempotency_key": key},
        }));
    }

    fn charge(&mut self, number: i64, second: i64) {
        let charge = json!({
            "id": format!("x_{number}"), "object": "charge", "status": "succeeded",
            "created": SENT + second, "amount": 5, "currency": "usd",
            "customer": format!("cus_{number}"), "metadata": {"order": format!("order-7{number}")},
        });
        self.emit("charge.succeeded", &charge, &format!("key-{number}"));
        self.lists.get_mut("/v1/charges").unwrap().push(charge);
    }

    fn answer(&self, request: &Request) -> Answer {
        let Some(list) = self.lists.get(request.path()) else {
            let id = request.path().rsplit('/').next().unwrap();
            let charge = self.lists["/v1/charges"].iter().find(|own| own["id"] == id);
            return charge.map_or(answer(403, &json!({})), |own| answer(200, own));
        };
        let query: BTreeMap<_, _> = form_urlencoded::parse(request.query().as_bytes()).collect();
        let [since, until] =
            ["created[gte]", "created[lte]"].map(|name| query[name].parse().unwrap());
        let after = query.get("starting_after");
        let end = list.iter().position(|own| after.is_some_and(|id| own["id"] == **id));
        let mut left = list[..end.unwrap_or(list.len())].iter().rev().filter(|own| {
            (since..=until).contains(&own["created"].as_i64().unwrap())
                && query.get("customer").is_none_or(|id| own["customer"] == **id)
        });
        let page: Vec<_> = left.by_ref().take(100).collect();
        answer(200, &json!({"data": page, "has_more": left.next().is_some()}))
    }

    /// With the number of reads.
    fn search(&self, claims: &[Claim]) -> (Vec<String>, usize) {
        let from = Noting::new(self);
        let found = ready(Stripe.search(claims, &from));
        (found.iter().map(told).collect(), from.reads().len())
    }
}

impl Reader for Busy {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        let fails = self.fails_at.is_some_and(|part| request.target.contains(part));
        Box::pin(async move { (!fails).then(|| self.answer(&request)) })
    }
}

pub(super) fn told(found: &Found) -> String {
    match found {
        Ok(Conclusion::Happened(success)) => format!("made {}", success.object.as_ref().unwrap()),
        Ok(Conclusion::Likely(success)) => format!("likely {}", success.object.as_ref().unwrap()),
        Ok(Conclusion::DidNotHappen) => "failed".into(),
        Ok(Conclusion::Declined(intent)) => format!("declined {intent}"),
        Ok(Conclusion::Hint(_)) => "hint".into(),
        Err(Miss::NotShown) => "unknown".into(),
        Err(Miss::Unreadable) => "unreadable".into(),
    }
}

fn lost(call: &str, number: i64, second: i64) -> Claim {
    let claim = claim(&format!("{call}&customer=cus_{number}&metadata[order]=order-7{number}"));
    let (sent_at, upstream_key) = (claim.sent_at + Span::seconds(second), format!("key-{number}"));
    Claim { sent_at, last_sent_at: sent_at, upstream_key, ..claim }
}

#[test]
fn a_crowd_shares_its_reads_whether_or_not_it_is_found() {
    // How many pass in a minute, one in how many was made, and how that shows.
    for (pace, one_in, shown, most_reads) in
        [(60_000, 1, "made", 20), (2, 1, "made", 20), (600, 2, "made", 30), (600, 2, "likely", 11)]
    {
        let mut stripe = if shown == "made" { Busy::with_events() } else { Busy::without_events() };
        let (mut claims, mut expected) = (Vec::new(), Vec::new());
        for number in 0..CROWD {
            let second = number * 60 / pace;
            claims.push(lost(CHARGE, number, second));
            if number % one_in == 0 {
                stripe.charge(number, second);
                expected.push(format!("{shown} x_{number}"));
            } else {
                expected.push("unknown".to_owned());
            }
        }
        let (found, reads) = stripe.search(&claims);
        assert_eq!(found, expected);
        assert!(reads <= most_reads, "{pace}, {one_in}, {shown}: {reads}");
    }
}

#[test]
fn a_crowd_that_never_arrived_takes_three_reads() {
    let claims: Vec<_> = (0..CROWD).map(|number| lost(CHARGE, number, number)).collect();
    assert_eq!(Busy::with_events().search(&claims), (vec!["unknown".into(); claims.len()], 3));
}

#[test]
fn an_intents_events_settle_it_in_either_order() {
    let (mut stripe, mut claims) = (Busy::with_events(), Vec::new());
    for number in 0..40 {
        let mut events = [("created", "requires_payment_method"), ("succeeded", "succeeded")];
        events.rotate_left(usize::from(number % 2 == 0));
        for (kind, status) in events {
            let id = format!("x_{number}");
            let intent =
                json!({"id": id, "object": "payment_intent", "status": status, "created": SENT});
            stripe.emit(&format!("payment_intent.{kind}"), &intent, &format!("key-{number}"));
        }
        claims.push(lost("payment_intents amount=5&currency=usd&confirm=true", number, 0));
    }
    let expected = (0..40).map(|number| format!("made x_{number}")).collect();
    assert_eq!(stripe.search(&claims), (expected, 1));
}

#[test]
fn what_lies_between_two_windows_is_leapt_over() {
    let mut stripe = Busy::with_events();
    (0..=CROWD).for_each(|number| stripe.charge(number, number));
    let found = stripe.search(&[lost(CHARGE, CROWD, CROWD), lost(CHARGE, 0, 0)]);
    assert_eq!(found, (vec!["made x_2000".into(), "made x_0".into()], 2));
}

#[test]
fn only_a_lone_claim_reads_its_object_for_the_answer() {
    let mut stripe = Busy::with_events();
    stripe.charge(1, 0);
    let claims = [lost(CHARGE, 1, 0), lost(CHARGE, 2, 0)];
    for (claims, has_answer) in [(&claims[..1], true), (&claims[..], false)] {
        let found = ready(Stripe.search(claims, &stripe)).remove(0);
        assert!(
            matches!(found, Ok(Conclusion::Happened(own)) if own.answer.is_some() == has_answer)
        );
    }
}

#[test]
fn a_key_that_was_used_on_another_day_settles_nothing() {
    let mut stripe = Busy::with_events();
    stripe.charge(1, 0);
    let claims = [lost(CHARGE, 1, 2 * 86_400), lost(CHARGE, 2, 0)];
    assert_eq!(stripe.search(&claims).0, ["unknown", "unknown"]);
}

#[test]
fn a_failed_read_leaves_no_claim_that_needed_it_looking_searched() {
    let mut stripe = Busy::with_events();
    (0..150).for_each(|number| stripe.charge(number, 0));
    let mut claims = [149, 0, 200, 201].map(|number| lost(CHARGE, number, 0));
    claims[3].sent_at = claims[3].sent_at - Span::days(1);
    for (fails_at, expected) in [
        (None, ["made x_149", "made x_0", "unknown", "unknown"]),
        (Some("starting_after"), ["made x_149", "unreadable", "unreadable", "unreadable"]),
        (Some("customer=cus_200"), ["made x_149", "made x_0", "unreadable", "unknown"]),
    ] {
        stripe.fails_at = fails_at;
        assert_eq!(stripe.search(&claims).0, expected);
    }
    let rejected = ready(Stripe.search(&claims, &answer(401, &json!({}))));
    assert_eq!(rejected, vec![Err(Miss::Unreadable); 4]);
}

#[test]
fn a_list_that_never_ends_is_read_within_bounds() {
    let endless = answer(200, &json!({"data": [{"id": "x", "created": SENT}], "has_more": true}));
    for (count, pages, expected) in [(1, 30, Miss::NotShown), (10, 120, Miss::Unreadable)] {
        let claims: Vec<_> = (0..count).map(|number| lost(CHARGE, number, 0)).collect();
        let from = Noting::new(&endless);
        assert_eq!(ready(Stripe.search(&claims, &from)), vec![Err(expected); claims.len()]);
        assert_eq!(from.reads().len(), 3 * pages);
    }
}

#[test]
fn each_account_and_version_is_asked_for_its_own_events() {
    let mut claims = [1, 2, 3].map(|number| lost(CHARGE, number, 0));
    (claims[1].namespace, claims[2].api_version) = ("acct_1".into(), Some("2020-08-27".into()));
    let stripe = Busy::with_events();
    let from = Noting::new(&stripe);
    ready(Stripe.search(&claims, &from));
    let reads = from.reads();
    let with = |header| reads.iter().filter(|read| read.headers.get(header).is_some()).count();
    assert_eq!((reads.len(), with("stripe-account"), with("stripe-version")), (9, 3, 3));
}
