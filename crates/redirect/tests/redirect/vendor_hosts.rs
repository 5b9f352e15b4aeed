use bytes::Bytes;
use http::Response;
use http_body_util::Full;
use onceward_redirect::{Authority, BoxError, Environment, Redirect, VendorCall};
use tokio::io::{AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};

use crate::child::*;

type Reply = oneshot::Sender<Result<Response<Full<Bytes>>, BoxError>>;

/// A redirect whose handler waits for the test to answer each call.
async fn start_held(authority: &Authority) -> (Redirect, mpsc::UnboundedReceiver<Reply>) {
    let (calls, replies) = mpsc::unbounded_channel();
    let handler = move |call: VendorCall| {
        let (reply, answer) = oneshot::channel();
        calls.send(reply).unwrap();
        async move {
            let _unread = call.request;
            answer.await?
        }
    };
    (Redirect::start(authority, Environment::default(), handler).await.unwrap(), replies)
}

#[tokio::test]
async fn a_tunnel_to_a_vendor_is_decrypted_in_either_protocol() {
    let authority = authority();
    let redirect = start(&authority, &[]).await;
    for protocol in PROTOCOLS {
        let mut client = Client::to_vendor(&redirect, &authority, protocol).await;
        let answer = client.post("/v1/charges?a=%20").await.unwrap().unwrap();
        assert_eq!(answer, "api.vendor.test POST /v1/charges?a=%20 amount=5");
    }
    assert_eq!(redirect.vendor_requests(), 2);
}

#[tokio::test]
async fn every_way_in_names_the_host() {
    let authority = authority();
    let redirect = start(&authority, &[]).await;
    for stream in [
        TcpStream::connect(address(&redirect)).await.unwrap(),
        tunnel(address(&redirect), "Files.Vendor.TEST.:443").await.unwrap(),
        tunnel(jvm_address(&redirect), "files.vendor.test:443").await.unwrap(),
    ] {
        let stream = handshake(stream, authority.root(), "files.vendor.test", "http/1.1").await;
        let answer = Client::over(stream.unwrap()).await.post("/").await.unwrap().unwrap();
        assert_eq!(answer, "files.vendor.test POST / amount=5");
    }
    let answer = send_plain(address(&redirect), "https://api.vendor.test/v1/balance").await;
    assert!(answer.ends_with("\r\n\r\napi.vendor.test GET /v1/balance "), "{answer}");
    assert_eq!(redirect.vendor_requests(), 4);
}

#[tokio::test]
async fn a_lost_answer_closes_the_connection() {
    let authority = authority();
    let (redirect, mut calls) = start_held(&authority).await;
    for protocol in PROTOCOLS {
        let mut client = Client::to_vendor(&redirect, &authority, protocol).await;
        let answer = client.post("/");
        calls.recv().await.unwrap().send(Err("lost".into())).unwrap();
        assert!(answer.await.unwrap().is_err(), "{protocol}");
        let _closed = eventually(&mut client.connection).await.unwrap();
    }
}

#[tokio::test]
async fn a_lost_answer_spares_the_other_calls_on_its_connection() {
    let authority = authority();
    let (redirect, mut calls) = start_held(&authority).await;
    let mut client = Client::to_vendor(&redirect, &authority, "h2").await;
    let (spared, reply) = (client.post("/spared"), calls.recv().await.unwrap());
    let lost = client.post("/lost");
    calls.recv().await.unwrap().send(Err("lost".into())).unwrap();
    assert!(lost.await.unwrap().is_err());
    reply.send(Ok(Response::new("paid".into()))).unwrap();
    assert_eq!(spared.await.unwrap().unwrap(), "paid");
}

#[tokio::test]
async fn a_child_that_gives_up_on_a_call_drops_its_handler() {
    let authority = authority();
    let (redirect, mut calls) = start_held(&authority).await;
    for protocol in PROTOCOLS {
        let mut client = Client::to_vendor(&redirect, &authority, protocol).await;
        let answer = client.post("/");
        let mut reply = calls.recv().await.unwrap();
        answer.abort();
        eventually(reply.closed()).await;
    }
}

#[tokio::test]
async fn a_child_that_dies_drops_its_handler() {
    let authority = authority();
    let (redirect, mut calls) = start_held(&authority).await;
    for protocol in PROTOCOLS {
        // Cutting a wire in the middle ends the connection with no goodbye from TLS or HTTP.
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = TcpStream::connect(socket.local_addr().unwrap()).await.unwrap();
        let mut near = socket.accept().await.unwrap().0;
        let mut far = tunnel(address(&redirect), "api.vendor.test:443").await.unwrap();
        let wire = tokio::spawn(async move { copy_bidirectional(&mut near, &mut far).await });

        let stream = handshake(stream, authority.root(), VENDOR, protocol).await.unwrap();
        let mut client = Client::over(stream).await;
        let _answer = client.post("/");
        let mut reply = calls.recv().await.unwrap();
        wire.abort();
        eventually(reply.closed()).await;
    }
}

#[tokio::test]
async fn dropping_the_redirect_ends_its_calls() {
    let authority = authority();
    for protocol in PROTOCOLS {
        let (redirect, mut calls) = start_held(&authority).await;
        let mut client = Client::to_vendor(&redirect, &authority, protocol).await;
        let (answer, mut reply) = (client.post("/"), calls.recv().await.unwrap());
        drop(redirect);
        eventually(reply.closed()).await;
        assert!(eventually(answer).await.unwrap().is_err());
    }
}

#[tokio::test]
async fn bad_connections_leave_the_listener_serving() {
    let authority = authority();
    let redirect = start(&authority, &[]).await;
    let _silent = TcpStream::connect(address(&redirect)).await.unwrap();
    for bytes in [&b""[..], b"\x16\xff\xff", b"\0\0\r\n\r\n", b"CONNECT / HTTP/1.1\r\n\r\n"] {
        TcpStream::connect(address(&redirect)).await.unwrap().write_all(bytes).await.unwrap();
    }
    for url in ["/", "http://api.vendor.test/"] {
        assert!(send_plain(address(&redirect), url).await.starts_with("HTTP/1.1 400"), "{url}");
    }
    let mut client = Client::to_vendor(&redirect, &authority, "http/1.1").await;
    assert!(client.post("/").await.unwrap().is_ok());
    assert_eq!(redirect.vendor_requests(), 1);
}
