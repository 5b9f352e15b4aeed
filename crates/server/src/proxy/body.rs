//! A request's body: in memory, or on disk if it is large, since it is judged before it is sent.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::{Body, Incoming};
use onceward_core::{Code, Digest, LargeBody, Refusal};
use tokio::{
    io::AsyncWriteExt,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};

use crate::room::{IfFull, Room, SMALL_BYTES};

const MOST_LARGE_BODIES: usize = 32;
pub(super) const IN_MEMORY: usize = 1 << 20;
const SMALL_WITHIN: Duration = Duration::from_secs(30);
const LARGE_WITHIN: Duration = Duration::from_secs(300);
const MOST_DISCARDS: usize = 256;
const MOST_DISCARDED_BYTES: usize = 16 << 20;
const DISCARD_WITHIN: Duration = Duration::from_secs(2);

/// From a connection, or made here for an agent.
pub(crate) type Inflow = Either<Incoming, Full<Bytes>>;

/// Reads requests' bodies, within the node's limits.
pub(crate) struct Bodies {
    room: Room,
    spools: Arc<Semaphore>,
    discards: Arc<Semaphore>,
}

/// A file that has no name, and is gone when this is dropped.
pub(crate) struct Spool {
    file: File,
    pub body: LargeBody,
    pub is_ascii: bool,
    _seat: OwnedSemaphorePermit,
}

impl Spool {
    /// From the start. Readers share one position, so only one may be in use at a time.
    pub(crate) fn reopen(&self) -> io::Result<File> {
        let mut file = self.file.try_clone()?;
        file.rewind().map(|()| file)
    }
}

impl onceward_vendors::Spooled for Spool {
    fn open(&self) -> io::Result<Box<dyn BufRead>> {
        Ok(Box::new(BufReader::new(self.reopen()?)))
    }
}

struct Reading<'a> {
    body: &'a mut Inflow,
    length: usize,
    limit: usize,
    began: Instant,
}

/// False if its length is not stated.
pub(super) fn is_small(body: &Inflow) -> bool {
    body.size_hint().upper().is_some_and(|length| length <= SMALL_BYTES as u64)
}

impl Bodies {
    pub(crate) fn new(room: Room) -> Self {
        let seats = |count| Arc::new(Semaphore::new(count));
        Self { room, spools: seats(MOST_LARGE_BODIES), discards: seats(MOST_DISCARDS) }
    }

    /// The bytes are empty if there is a spool.
    pub(super) async fn read(
        &self,
        body: &mut Inflow,
        limit: usize,
    ) -> Result<(Bytes, Option<Arc<Spool>>), Refusal> {
        let stated = usize::try_from(body.size_hint().lower()).ok().filter(|own| *own <= limit);
        let stated = stated.ok_or_else(|| too_large(limit))?;
        let mut reading = Reading { body, length: 0, limit, began: Instant::now() };
        let is_large = stated > IN_MEMORY;
        let mut start = self.room.buffer(if is_large { 0 } else { stated }, IfFull::Refuse)?;
        while !is_large && reading.length <= IN_MEMORY {
            let Some(chunk) = reading.next(SMALL_WITHIN).await? else {
                return Ok((start.freeze(), None));
            };
            start.push(&chunk)?;
        }
        let seat = self.spools.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("{MOST_LARGE_BODIES} large requests are under way. Retry shortly.");
            Refusal::new(Code::RateLimited, message)
        })?;
        let spool = Box::pin(reading.spool(start.freeze(), seat)).await?;
        Ok((Bytes::new(), Some(Arc::new(spool))))
    }

    /// Closing a connection on a client that is still writing shows it a reset in place of its
    /// refusal. So while the refusal goes out, the rest of the body is read and dropped.
    pub(super) fn discard(&self, body: Inflow, headers: &HeaderMap) {
        // A client that asks first has sent nothing yet, and reading would tell it to go on.
        if body.is_end_stream() || headers.contains_key(http::header::EXPECT) {
            return;
        }
        let Ok(seat) = self.discards.clone().try_acquire_owned() else { return };
        let mut body = Limited::new(body, MOST_DISCARDED_BYTES);
        tokio::spawn(timeout(DISCARD_WITHIN, async move {
            while let Some(Ok(_)) = body.frame().await {}
            drop(seat);
        }));
    }
}

impl Reading<'_> {
    async fn next(&mut self, within: Duration) -> Result<Option<Bytes>, Refusal> {
        let chunk = match timeout_at(self.began + within, self.body.frame()).await {
            Ok(None) => return Ok(None),
            Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
            Ok(Some(Err(_))) | Err(_) => {
                let message = format!(
                    "The request's body did not arrive whole within {} s. Send it again.",
                    within.as_secs()
                );
                return Err(Refusal::new(Code::MalformedRequest, message));
            }
        };
        self.length = self.length.saturating_add(chunk.len());
        if self.length > self.limit { Err(too_large(self.limit)) } else { Ok(Some(chunk)) }
    }

    async fn spool(mut self, start: Bytes, seat: OwnedSemaphorePermit) -> Result<Spool, Refusal> {
        let unwritable = |error: io::Error| {
            tracing::error!(%error, "a large request could not be written to the temporary folder");
            Refusal::new(
                Code::StoreUnavailable,
                "Onceward has no room for this request. Nothing was sent. It is safe to retry.",
            )
        };
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(unwritable)?);
        let (mut hasher, mut next, mut is_ascii) = (blake3::Hasher::new(), Some(start), true);
        while let Some(chunk) = next {
            hasher.update(&chunk);
            is_ascii &= chunk.is_ascii();
            file.write_all(&chunk).await.map_err(unwritable)?;
            next = self.next(LARGE_WITHIN).await?;
        }
        file.flush().await.map_err(unwritable)?;
        let body = LargeBody {
            digest: Digest::of([hasher.finalize().as_bytes()]),
            length: self.length as u64,
        };
        Ok(Spool { file: file.into_std().await, body, is_ascii, _seat: seat })
    }
}

fn too_large(limit: usize) -> Refusal {
    Refusal::new(Code::RequestTooLarge, format!("This request's body may have {limit} bytes."))
}
