//! A node whose way out is the proxy in `HTTPS_PROXY`.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;

use crate::support::*;

/// Opens tunnels to loopback for `gate:open`, and keeps the target of each.
struct Gateway {
    address: String,
    targets: Arc<Mutex<Vec<String>>>,
}

impl Gateway {
    fn start() -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let gateway =
            Self { address: socket.local_addr().unwrap().to_string(), targets: Arc::default() };
        let targets = gateway.targets.clone();
        thread::spawn(move || {
            for client in socket.incoming().flatten() {
                let targets = targets.clone();
                thread::spawn(move || tunnel(client, &targets));
            }
        });
        gateway
    }

    fn tunnels_to(&self, url: &str) -> usize {
        self.targets.lock().unwrap().iter().filter(|target| url.ends_with(*target)).count()
    }
}

fn tunnel(mut client: TcpStream, targets: &Mutex<Vec<String>>) -> io::Result<()> {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    if !head.iter().any(|line| line.ends_with(": Basic Z2F0ZTpvcGVu")) {
        return client.write_all(b"HTTP/1.1 407 Who is it\r\n\r\n");
    }
    let target = head[0].split(' ').nth(1).unwrap();
    targets.lock().unwrap().push(target.to_owned());
    let port: u16 = target.strip_prefix("127.0.0.1:").unwrap().parse().unwrap();
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to));
    io::copy(&mut client, &mut server).map(drop)
}

fn behind(gateway: &Gateway, password: &str, exceptions: &str) -> (World, Certificate) {
    let (certificate, home) = (Certificate::new(), Home::new());
    let [roots, _] = certificate.write_to(home.scratch());
    let home = home
        .with("SSL_CERT_FILE", &roots)
        .with("HTTPS_PROXY", &format!("http://gate:{password}@{}", gateway.address))
        .with("NO_PROXY", exceptions);
    (World::around(home.serve(), home, Vendor::with_tls(&certificate)), certificate)
}

#[test]
fn payments_and_alerts_take_the_proxy_unless_their_host_is_excepted() {
    for (exceptions, is_taken) in
        [("example.test", true), ("example.test, 127.0.0.0/8", false), ("*", false)]
    {
        let gateway = Gateway::start();
        let (world, certificate) = behind(&gateway, "open", exceptions);
        world.pay(1, 500).send().made("forwarded");
        let receiver = Vendor::with_tls(&certificate);
        receiver.intercept(|_| Some(http::Response::default()));
        world.node.admin_post("/webhooks", json!({"name": "ops", "url": receiver.url})).ok();
        world.pay(2, 50_000).send().assert_error(403, "spend_cap_exceeded");
        until("an alert", || receiver.writes() > 0);
        for server in [&world.vendor, &receiver] {
            assert_eq!(gateway.tunnels_to(&server.url) > 0, is_taken, "{exceptions}");
        }
    }
}

#[test]
fn a_proxy_that_refuses_sends_nothing_and_one_that_cannot_be_used_stops_the_start() {
    let (world, _) = behind(&Gateway::start(), "hunter2", "");
    world.pay(1, 500).send().assert_error(502, "vendor_unreachable");
    assert_eq!((world.vendor.connections(), world.node.spent()), (0, "0.00".into()));
    let log = world.node.process.output();
    assert_has(&log, "no tunnel through the proxy at 127.0.0.1");

    let refusal = Home::new().with("HTTPS_PROXY", "ftp://gate:hunter2@127.0.0.1").fail("serve");
    assert_has(&refusal, "HTTPS_PROXY does not name");
    assert!(!log.contains("hunter2") && !refusal.contains("hunter2"));
}
