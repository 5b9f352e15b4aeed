//! The module as the server meets it, against a Stripe that is a table of answers.

mod crowds;
mod look_ups;
mod outcomes;
mod parsing;
mod prices;
mod properties;
mod scope;
mod searching;
mod statements;
mod uploads;

use std::sync::LazyLock;

use onceward_core::{
    Account, AccountId, Answer, CallId, Claim, ClaimId, Description, Digest, Effect, Headers,
    KeyId, Leniency, Needs, Price, Request, Secret, Span, Time,
};
use serde_json::{Value, json};

use super::Stripe;
use crate::{
    Context, Pending, Reader, Vendor, form,
    testing::{self, ready},
};

const NOTHING: Needs =
    Needs { price: false, customers: false, destinations: false, leniency: Leniency::Nothing };
const PRICE: Needs = Needs { price: true, ..NOTHING };
const ALL: Needs = Needs { price: true, customers: true, destinations: true, ..NOTHING };
/// When every payment here was sent.
const SENT: i64 = 1_800_000_000;

/// Answers by path. A number stands for an error of that status, and any other path is missing.
struct Fake(Value);

static SHOP: LazyLock<Fake> =
    LazyLock::new(|| Fake(serde_json::from_str(include_str!("shop.json")).unwrap()));

impl Fake {
    fn answer(&self, request: &Request) -> Answer {
        match &self.0[request.path()] {
            Value::Null => answer(404, &json!({"error": {"code": "resource_missing"}})),
            Value::Number(status) => {
                answer(status.to_string().parse().unwrap(), &json!({"error": {}}))
            }
            object => answer(200, object),
        }
    }

    /// With the reads that it took.
    fn describe(&self, request: &Request, needs: Needs) -> (Description, Vec<Request>) {
        testing::describe(&Stripe, &account(), request, needs, self)
    }
}

impl Reader for Fake {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        Box::pin(async move { Some(self.answer(&request)) })
    }
}

fn answer(status: u16, body: &Value) -> Answer {
    Answer { status, headers: Headers::default(), body: body.to_string().into() }
}

fn account() -> Account {
    Account {
        id: AccountId(1),
        name: "shop".into(),
        vendor: "stripe".into(),
        base_url: Stripe.default_base_url().into(),
        secret: Secret::new("sk_test_shop"),
        settings: [].into(),
        caps: Vec::new(),
        vendor_id: Some("acct_own (test)".into()),
        vendor_idempotency: true,
        salt: Digest([1; 16]),
        stopped: false,
        is_followed: false,
        event_secrets: Vec::new(),
        created_at: Time::EPOCH,
    }
}

/// From `[METHOD] TARGET [BODY]`. The method is POST, and the target is under /v1/, unless they say.
fn request(line: &str) -> Request {
    let (method, rest) = line
        .split_once(' ')
        .filter(|(word, _)| word.chars().all(char::is_uppercase))
        .unwrap_or(("POST", line));
    let (target, body) = rest.split_once(' ').unwrap_or((rest, ""));
    let target = if target.starts_with('/') { target.to_owned() } else { format!("/v1/{target}") };
    let mut request = Request { body: body.to_owned().into(), ..Request::new(method, target) };
    let is_v2 = request.target.starts_with("/v2/");
    request.headers.set("content-type", if is_v2 { form::JSON } else { form::FORM });
    request
}

fn describe(line: &str, needs: Needs) -> Description {
    SHOP.describe(&request(line), needs).0
}

/// Such as `in 19.99 USD as intent on pi_1`: its cost, what it is matched as, and its target.
fn summary(description: &Description) -> String {
    let movement = match &description.effect {
        Effect::Read => return "read".into(),
        Effect::Write { .. } => return "write".into(),
        Effect::Missing(_) => return "missing".into(),
        Effect::Refused(refusal) => return json!(refusal.code).as_str().unwrap().into(),
        Effect::NeedsRead(read) => panic!("still needs {read:?}"),
        Effect::Moves(movement) => movement,
    };
    let cost = movement.cost.as_ref().map_or("free".into(), |cost| match &cost.price {
        Price::Known(money) => format!("{} {money}", cost.direction),
        Price::Unknown(_) => "unknown".into(),
        Price::Unpriceable(_) => format!("{} unpriceable", cost.direction),
    });
    let kind = movement.content.as_ref().map(|content| format!(" as {}", content.kind));
    let target = movement.target.as_ref().map(|target| format!(" on {target}"));
    cost + &kind.unwrap_or_default() + &target.unwrap_or_default()
}

/// Holds each line of `CASE => EXPECTED` against what `actual` makes of the case.
#[track_caller]
fn check(table: &str, actual: impl Fn(&str) -> String) {
    let rows: Vec<_> = table.trim().lines().map(|row| row.split_once(" =>").unwrap()).collect();
    let wrong = rows.iter().filter_map(|(case, expected)| {
        let got = actual(case.trim());
        (got != expected.trim()).then(|| format!("{} => {got}, not{expected}\n", case.trim()))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

/// Sent under a cap, with the upstream key `own`, and not answered.
fn claim(line: &str) -> Claim {
    let description = describe(line, PRICE);
    let (movement, at) =
        (description.movement().unwrap().clone(), Time::EPOCH + Span::seconds(SENT));
    Claim {
        id: ClaimId(1),
        account: AccountId(1),
        key: KeyId(1),
        object: movement.target.clone(),
        upstream_key: "own".into(),
        subject: ClaimId(1),
        arrived_at: at,
        sent_at: at,
        last_sent_at: at,
        sender: CallId(1),
        replayable_until: at,
        ..crate::testing::claim(&description)
    }
}
