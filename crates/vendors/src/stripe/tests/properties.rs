use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::*;
use crate::stripe::{operations, outcome::outcome};

const NAMES: &[&str] = &[
    "amount",
    "balance",
    "charge",
    "confirm",
    "currency",
    "customer",
    "invoice",
    "quantity",
    "unit_amount_decimal",
    "pricing[price]",
    "line_items[0][price]",
    "line_items[0][quantity]",
    "line_items[][",
    "items[0]",
    "metadata[é]",
];
const VALUES: &[&str] = &[
    "",
    "0",
    "1",
    "-1",
    "0.5",
    "-.5",
    "999999999999999",
    "-999999999999999",
    "true",
    "usd",
    "ch_1",
    "cus_A",
    "in_1",
    "price_1",
    "price_two",
    "%",
    "é",
];
const IDS: &[&str] = &["ch_1", "pi_1", "in_1", "cus_A", "tr_1", "é"];

fn form() -> impl Strategy<Value = String> {
    let pair = (select(NAMES), select(VALUES)).prop_map(|(name, value)| format!("{name}={value}"));
    vec(pair, 0..5).prop_map(|pairs| pairs.join("&"))
}

/// Of an operation that can be more than a plain write.
fn path() -> impl Strategy<Value = String> {
    let moves = |path: &String| summary(&describe(&format!("{path} balance=1"), PRICE)) != "write";
    let paths =
        operations::all().filter(|own| !own.name.contains("test_helpers") && own.method == "POST");
    let paths: Vec<String> =
        paths.filter_map(|own| own.path(&["ID", "ID"])).filter(moves).collect();
    (select(paths), select(IDS)).prop_map(|(path, id)| path.replace("ID", id))
}

proptest! {
    #![proptest_config(Config {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_request_or_answer_panics(path in path(), body in prop_oneof![form(), ".{0,40}"], said in ".{0,20}") {
        let line = format!("{path} {body}");
        if describe(&line, ALL).movement().is_some() {
            let answer = Answer { body: said.into(), ..answer(200, &Value::Null) };
            let outcome = outcome(&claim(&line), false, &answer);
            prop_assert!(matches!(outcome, onceward_core::machine::Outcome::Succeeded(_)));
        }
    }

    #[test]
    fn the_order_of_parameters_changes_no_price(path in path(), body in form()) {
        let reversed = body.rsplit('&').collect::<Vec<_>>().join("&");
        let [one, other] = [body, reversed].map(|body| describe(&format!("{path} {body}"), ALL));
        prop_assert_eq!(one.movement(), other.movement());
    }

    #[test]
    fn no_upload_panics(pieces in vec(select(&["--b", "--", "\r\n", "\r\n\r\n", ";name=", "\"", "file", "é"][..]), 0..20)) {
        let mut upload = Request { body: pieces.concat().into(), ..request("files") };
        upload.headers.set("content-type", "multipart/form-data; boundary=b");
        let summary = summary(&SHOP.describe(&upload, ALL).0);
        prop_assert!(summary == "write" || summary == "malformed_request");
    }
}
