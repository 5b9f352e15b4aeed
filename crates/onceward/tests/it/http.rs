//! What crosses the proxy, and over what.

use std::{io::Write, net::TcpStream};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Response, Version};
use rustix::process::Signal;

use crate::support::*;

#[test]
fn a_retry_over_http2_gets_the_answer_that_went_over_http1() {
    let world = World::start();
    let (first, retry) = (world.pay(1, 500).send(), world.pay(1, 500).http2().send());
    assert_eq!((first.version, retry.version), (Version::HTTP_11, Version::HTTP_2));
    assert_eq!((first.verdict(), retry.verdict()), ("forwarded", "replayed"));
    assert_eq!((&retry.body, retry.header("idempotent-replayed")), (&first.body, "true"));
    world.pay(2, 500).http2().send().made("forwarded");
    assert_eq!(world.vendor.moved(), [500, 500]);
}

#[test]
fn callers_can_use_tls_with_either_version() {
    let (home, certificate) = (Home::new(), Certificate::new());
    let [chain, key] = certificate.write_to(home.scratch());
    let world = World::at(home.with("ONCEWARD_TLS_CERT", &chain).with("ONCEWARD_TLS_KEY", &key));
    assert!(world.node.url.starts_with("https://"));
    let first = world.pay(1, 500).trusting(&certificate).send().made("forwarded");
    assert_eq!(world.pay(1, 500).trusting(&certificate).http2().send().made("replayed"), first);
    assert!(world.pay(2, 500).start().outcome().is_err(), "plain HTTP was answered");
    assert_eq!(world.vendor.moved(), [500]);
}

fn in_front_of(shown: &Certificate, trusted: &Certificate) -> World {
    let home = Home::new();
    let [roots, _] = trusted.write_to(home.scratch());
    let home = home.with("SSL_CERT_FILE", &roots);
    World::around(home.serve(), home, Vendor::with_tls(shown))
}

#[test]
fn a_vendor_with_a_trusted_certificate_is_paid() {
    let certificate = Certificate::new();
    let world = in_front_of(&certificate, &certificate);
    world.pay(1, 500).send().made("forwarded");
    assert_eq!(world.vendor.moved(), [500]);
}

#[test]
fn a_vendor_with_an_untrusted_or_misnamed_certificate_never_gets_the_secret() {
    let misnamed = Certificate::named("localhost");
    for (shown, trusted) in [(Certificate::new(), Certificate::new()), (misnamed.clone(), misnamed)]
    {
        let world = in_front_of(&shown, &trusted);
        world.pay(1, 500).send().assert_error(502, "vendor_unreachable");
        assert!(world.vendor.received().is_empty());
        assert_eq!(world.node.spent(), "0.00");
        until("the cause in the log", || world.node.process.output().contains("certificate"));
    }
}

#[test]
fn a_redirect_is_passed_back_and_not_followed() {
    let (world, elsewhere) = (World::start(), Vendor::start());
    let location = format!("{}/v1/charges", elsewhere.url);
    let redirect = Response::builder().status(307).header("location", &location);
    let redirect = redirect.body(String::new()).unwrap();
    world.vendor.intercept(move |_| Some(redirect.clone()));
    let read = Call::get(&format!("{}/v1/charges", world.node.url)).bearer(&world.key);
    for answer in [world.pay(1, 500).send(), read.send()] {
        assert_eq!((answer.status, answer.header("location")), (307, location.as_str()));
    }
    assert!(elsewhere.received().is_empty());
}

#[test]
fn the_scoped_key_is_swapped_for_the_secret_whether_bearer_or_basic() {
    let world = World::start();
    let basic = |pair: String| format!("Basic {}", BASE64_STANDARD.encode(pair));
    let key = &world.key;
    let forms = [format!("bearer {key}"), basic(format!("{key}:")), basic(format!("me:{key}"))];
    for (number, form) in forms.iter().enumerate() {
        world.pay(number, 500).header("authorization", form).send().made("forwarded");
    }
    for wrong in [format!("Bearer {SECRET}"), format!("Bearer {key}0"), basic(":".into())] {
        world.pay(9, 500).header("authorization", &wrong).send().assert_error(401, "invalid_key");
    }
    assert_eq!(world.vendor.writes(), forms.len());
    for request in world.vendor.received() {
        let sent: Vec<_> = request.headers().get_all("authorization").iter().collect();
        assert_eq!(sent, [&format!("Bearer {SECRET}")]);
    }
}

#[test]
fn requests_and_answers_are_otherwise_left_as_they_are() {
    const FORM: &str = "currency=usd&description=caf%c3%A9+au%20lait&amount=500&customer=cus_ada";
    const BODY: &str = "{ \"id\":\"ch_1\",\t\"object\": \"charge\", \"status\":\"succeeded\" }\n";
    let world = World::start();
    world.vendor.intercept(|_| {
        let head = Response::builder().header("request-id", "req_1");
        Some(head.header("x-twice", "a").header("x-twice", "b").body(BODY.into()).unwrap())
    });
    let call = world.post("/stripe/v1/charges", FORM);
    let call = call.header("stripe-version", "2024-06-20").header("user-agent", "Shop/1.0");
    let answer = call.header("idempotency-key", "mine").header("onceward-intent", "x").send();

    let sent = world.vendor.received().pop().unwrap();
    assert_eq!(sent.uri(), "/v1/charges");
    assert_eq!(sent.body(), FORM);
    assert_eq!(sent.headers()["stripe-version"], "2024-06-20");
    assert_eq!(sent.headers()["user-agent"], "Shop/1.0");
    assert!(!sent.headers().contains_key("onceward-intent"));
    assert_eq!((answer.status, answer.body.as_str()), (200, BODY));
    assert_eq!((answer.header("request-id"), answer.header("idempotency-key")), ("req_1", "mine"));
    assert_eq!(answer.headers.get_all("x-twice").iter().collect::<Vec<_>>(), ["a", "b"]);

    let target = "/v1/charges?expand%5b%5D=data.customer&limit=3";
    let read = Call::get(&format!("{}{target}", world.node.url)).bearer(&world.key).send();
    assert_eq!(world.vendor.received().pop().unwrap().uri(), target);
    assert_eq!(read.body, BODY);
}

#[test]
fn twins_wait_for_the_first_answer() {
    let world = World::start();
    let (first, stalled) = world.vendor.stall(|| world.pay(1, 500).start());
    let twins: Vec<_> = (0..20).map(|_| world.pay(1, 500).start()).collect();
    world.pay(2, 700).send().made("forwarded");
    drop(stalled);
    let id = first.answer().made("forwarded");
    for twin in twins {
        assert_eq!(twin.answer().made("replayed"), id);
    }
    assert_eq!((world.vendor.moved(), world.vendor.writes()), (vec![500, 700], 2));
}

/// Asks for what `world.pay(1, 500)` does, on a connection that the test can close.
fn call_by_hand(world: &World) -> TcpStream {
    let (form, key) = (order(1, 500), &world.key);
    let mut caller = TcpStream::connect(world.node.url.trim_start_matches("http://")).unwrap();
    let request = format!(
        "POST /v1/charges HTTP/1.1\r\nhost: proxy\r\nauthorization: Bearer {key}\r\n\
         content-type: application/x-www-form-urlencoded\r\ncontent-length: {}\r\n\r\n{form}",
        form.len()
    );
    caller.write_all(request.as_bytes()).unwrap();
    caller
}

fn hang_up(caller: TcpStream) {
    caller.shutdown(std::net::Shutdown::Write).unwrap();
    // The proxy closes its own side once it has noticed.
    _ = std::io::read_to_string(caller);
}

#[test]
fn a_payment_whose_caller_hung_up_before_it_left_is_not_sent() {
    let world = World::start();
    let calls =
        || Vec::from_iter(world.node.list("/calls").into_iter().filter(|row| row["status"] != 403));
    // A caller who is gone before its request has been read leaves no row, so that is tried again.
    until("a call to get as far as the store", || {
        let busy_store = world.home.sqlite();
        busy_store.execute_batch("BEGIN IMMEDIATE").unwrap();
        let caller = call_by_hand(&world);
        std::thread::sleep(std::time::Duration::from_millis(200));
        hang_up(caller);
        drop(busy_store);
        // This queues behind it.
        world.pay(2, 10_001).send().assert_error(403, "spend_cap_exceeded");
        !calls().is_empty()
    });
    until("each call to end", || calls().iter().all(|row| row["status"].is_u64()));
    assert_eq!((world.vendor.writes(), world.node.spent()), (0, "0.00".into()));
    assert!(calls().iter().all(|row| row["status"] == 499 && row["code"] == "caller_gone"));
    world.pay(1, 500).send().made("forwarded");
}

#[test]
fn a_call_is_finished_and_flagged_after_its_caller_hangs_up() {
    let world = World::start();
    let (caller, stalled) = world.vendor.stall(|| call_by_hand(&world));
    hang_up(caller);
    drop(stalled);

    let item = world.node.await_review("unseen");
    assert_eq!(world.node.list("/calls")[0]["status"], 200);
    assert_eq!(item["object"], world.pay(1, 500).send().made("replayed"));
    until("the retry to close the item", || world.node.reviews("unseen").is_empty());
    assert_eq!(world.vendor.writes(), 1);
}

#[test]
fn shutdown_waits_for_a_call_in_flight() {
    let mut world = World::start();
    let (call, stalled) = world.vendor.stall(|| world.pay(1, 500).start());
    world.node.process.signal(Signal::TERM);
    until("the notice", || world.node.process.output().contains("calls under way"));
    drop(stalled);
    let id = call.answer().made("forwarded");
    assert!(world.node.process.wait().success());

    world.node = world.home.serve();
    assert_eq!(world.node.list("/calls")[0]["object"], id);
    assert!(world.node.list("/reviews?with_resolved=true").is_empty());
    assert_eq!(world.pay(1, 500).send().made("replayed"), id);
}

#[test]
fn a_label_that_changes_nothing_is_accepted_and_not_passed_on() {
    const FORM: &str = "application/x-www-form-urlencoded";
    let world = World::start();
    let pay = |number, words: &str, label: &str| {
        let form = format!("{}&description={words}", order(number, 500));
        world.post("/v1/charges", &form).header("content-type", &format!("{FORM}; charset={label}"))
    };
    for (number, (words, label)) in
        [("Tea", "ISO-8859-1"), ("Caf%C3%A9", "\"us-ascii\""), ("Tea", "utf-16"), ("Café", "utf8")]
            .into_iter()
            .enumerate()
    {
        pay(number, words, label).header("content-encoding", "Identity").send().made("forwarded");
        let sent = world.vendor.received().pop().unwrap();
        assert_eq!(sent.headers()["content-type"], FORM);
        assert!(!sent.headers().contains_key("content-encoding"));
    }
    for call in
        [pay(8, "Café", "ISO-8859-1"), pay(9, "Tea", "utf-8").header("content-encoding", "gzip")]
    {
        call.send().assert_error(400, "malformed_request");
    }
}
