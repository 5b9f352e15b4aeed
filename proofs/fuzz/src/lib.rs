//! What the vendors' targets share.

use std::{
    io::{self, BufRead, Cursor},
    sync::Mutex,
};

use futures_util::FutureExt;
use onceward_core::{
    Account, AccountId, Answer, Description, Digest, Headers, Needs, Request, Secret, Time,
};
use onceward_vendors::{Context, Pending, Reader, Spooled, Vendor};

/// A request, and what the vendor answers to anything.
pub struct Exchange {
    pub request: Request,
    pub answer: Answer,
}

/// A body that the server would have put on disk.
pub struct Spool(pub Vec<u8>);

impl Spooled for Spool {
    fn open(&self) -> io::Result<Box<dyn BufRead>> {
        Ok(Box::new(Cursor::new(self.0.clone())))
    }
}

impl Exchange {
    /// From `METHOD target`, headers, a blank line and a body, then `=> STATUS body` on a new line.
    pub fn parse(data: &[u8]) -> Option<Self> {
        let (request, answer) = split(data, b"\n=> ").unwrap_or((data, b"200 {}"));
        let (head, body) = split(request, b"\n\n")?;
        let mut lines = str::from_utf8(head).ok()?.lines();
        let (method, target) = lines.next()?.split_once(' ')?;
        let headers = lines.filter_map(|line| line.split_once(": "));
        let headers = headers.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned()));
        let request = Request {
            headers: Headers::from_iter(headers),
            body: body.to_vec().into(),
            ..Request::new(method, target)
        };
        let (status, body) = split(answer, b" ")?;
        let status = str::from_utf8(status).ok()?.parse().ok()?;
        let answer = Answer { status, headers: Headers::default(), body: body.to_vec().into() };
        Some(Self { request, answer })
    }

    pub fn describe(&self, vendor: &dyn Vendor, spool: Option<&Spool>) -> Description {
        let needs = Needs { price: true, customers: true, destinations: true, ..Needs::default() };
        let (account, spooled) = (account(), spool.map(|spool| spool as &dyn Spooled));
        let from = Repeating { answer: &self.answer, reads: Mutex::default() };
        let context = Context { spooled, ..Context::new(&account, needs, &from) };
        let described = vendor.describe(self.request.clone(), &context).now_or_never();
        described.expect("it waits for something other than a look-up")
    }
}

/// Gives one answer to every read.
struct Repeating<'a> {
    answer: &'a Answer,
    reads: Mutex<Vec<Request>>,
}

impl Reader for Repeating<'_> {
    fn read(&self, read: Request) -> Pending<'_, Option<Answer>> {
        let mut reads = self.reads.lock().unwrap();
        assert!(!reads.contains(&read), "it asks for one read twice");
        assert!(read.target.starts_with('/'), "a read could leave the vendor's host");
        reads.push(read);
        Box::pin(async { Some(self.answer.clone()) })
    }
}

fn split<'a>(data: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let place = data.windows(mark.len()).position(|window| window == mark)?;
    Some((&data[..place], &data[place + mark.len()..]))
}

pub fn account() -> Account {
    Account {
        id: AccountId(0),
        name: "shop".into(),
        vendor: String::new(),
        base_url: String::new(),
        secret: Secret::new("secret"),
        settings: [("account_sid".into(), "AC1".into())].into(),
        caps: Vec::new(),
        vendor_id: None,
        vendor_idempotency: true,
        salt: Digest([0; 16]),
        stopped: false,
        is_followed: false,
        event_secrets: Vec::new(),
        created_at: Time::EPOCH,
    }
}
