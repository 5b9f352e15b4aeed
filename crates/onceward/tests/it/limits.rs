//! Each stated limit: what is at it passes, and what is past it is refused in Stripe's shape.

use std::net::TcpStream;

use crate::support::*;

fn padded(bytes: usize) -> String {
    format!("description={}", "x".repeat(bytes - "description=".len()))
}

fn with_parameters(count: usize) -> String {
    (0..count).map(|number| format!("metadata[k{number}]=v")).collect::<Vec<_>>().join("&")
}

fn nested(depth: usize) -> String {
    format!("metadata{}=v", "[a]".repeat(depth - 1))
}

#[test]
fn a_body_is_limited_in_size_parameters_and_depth() {
    let world = World::start();
    for (at_limit, past_it) in [
        (padded(1 << 20), padded((1 << 20) + 1)),
        (with_parameters(2_000), with_parameters(2_001)),
        (nested(12), nested(14)),
    ] {
        assert_eq!(world.post("/v1/customers", &at_limit).send().verdict(), "forwarded");
        let call = world.post("/v1/customers", &past_it);
        for answer in [call.clone().send(), call.http2().send()] {
            answer.assert_error(413, "request_too_large");
        }
    }
    assert_eq!(world.vendor.writes(), 3);
    assert_eq!(world.node.list("/calls?verdict=refused").len(), 6);
}

#[test]
fn a_body_of_unstated_length_is_limited_too() {
    let world = World::start();
    let call = world.post("/v1/customers", &padded(2 << 20));
    call.header("transfer-encoding", "chunked").send().assert_error(413, "request_too_large");
    assert_eq!(world.vendor.writes(), 0);
}

#[test]
fn headers_are_limited_in_number_and_size() {
    let world = World::start();
    let many = (0..101).fold(world.pay(1, 500), |call, n| call.header(&format!("x-{n}"), "v"));
    let long = world.pay(1, 500).header("x-long", &"v".repeat(33 << 10));
    let long_url = world.post(&format!("/v1/customers?{}", padded(33 << 10)), "");
    for call in [many, long, long_url] {
        call.clone().send().assert_error(413, "request_too_large");
        call.http2().send().assert_error(413, "request_too_large");
    }
    assert_eq!(world.vendor.writes(), 0);
}

#[test]
fn a_connection_past_the_limit_is_told_so_until_there_is_room() {
    let world = World::at(Home::new().with("ONCEWARD_MAX_CONNECTIONS", "2"));
    let busy = [1, 2].map(|number| world.vendor.stall(|| world.pay(number, 500).start()));
    world.pay(3, 500).send().assert_error(429, "rate_limited");
    assert_eq!((world.vendor.writes(), world.node.health()), (2, 200));
    for (call, stalled) in busy {
        drop(stalled);
        call.answer().made("forwarded");
    }
    until("room", || world.pay(3, 500).send().status == 200);
}

#[test]
fn a_connection_that_sends_nothing_is_closed() {
    let node = Home::new().serve();
    let silent = TcpStream::connect(node.url.trim_start_matches("http://")).unwrap();
    silent.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
    assert_eq!(std::io::read_to_string(silent).unwrap(), "");
}
