//! Just enough HTTP/1.1, so that the load and the vendor leave their core with time to spare.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use memchr::memmem::find;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

pub(crate) struct Link {
    stream: TcpStream,
    buffer: Vec<u8>,
}

pub(crate) struct Message<'a> {
    pub head: &'a [u8],
    pub body: &'a [u8],
}

impl Message<'_> {
    pub(crate) fn is_success(&self) -> bool {
        self.head.starts_with(b"HTTP/1.1 20")
    }
}

impl Link {
    pub(crate) fn new(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: Vec::with_capacity(4096) })
    }

    pub(crate) async fn to(address: SocketAddr) -> Result<Self> {
        Self::new(TcpStream::connect(address).await?)
    }

    pub(crate) async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.stream.write_all(bytes).await?)
    }

    /// Neither side sends a message before its last one is answered.
    pub(crate) async fn receive(&mut self) -> Result<Message<'_>> {
        self.buffer.clear();
        loop {
            ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the connection closed");
            let Some(end) = find(&self.buffer, b"\r\n\r\n") else { continue };
            let (head, body) = self.buffer.split_at(end + 4);
            if body.len() >= content_length(head)? {
                let (head, body) = self.buffer.split_at(end + 4);
                return Ok(Message { head, body });
            }
        }
    }
}

fn content_length(head: &[u8]) -> Result<usize> {
    let Some(at) = find(head, b"ontent-length: ").or_else(|| find(head, b"ontent-Length: ")) else {
        return Ok(0);
    };
    let digits = head.get(at + 15..).and_then(|rest| rest.split(|byte| *byte == b'\r').next());
    Ok(str::from_utf8(digits.context("a header is cut short")?)?.parse()?)
}

pub(crate) fn request(
    method: &str,
    path: &str,
    secret: &str,
    more_headers: &str,
    body: &str,
) -> String {
    format!(
        "{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {secret}\r\n\
         User-Agent: Stripe/v1 JavaBindings/33.2.0\r\nAccept: application/json\r\n{more_headers}\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}
