//! A request's body: in memory, or on disk if it is large, since it is judged before it is sent.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek},
    sync::Arc,
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use onceward_core::{Code, Digest, LargeBody, Refusal};
use tokio::{
    io::AsyncWriteExt,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

pub(crate) const MOST_LARGE_BODIES: usize = 32;
const IN_MEMORY: usize = 1 << 20;
const SMALL_WITHIN: Duration = Duration::from_secs(30);
const LARGE_WITHIN: Duration = Duration::from_secs(300);

/// A file that has no name, and is gone when this is dropped.
pub(crate) struct Spool {
    file: File,
    pub body: LargeBody,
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
    body: &'a mut Incoming,
    length: usize,
    limit: usize,
    began: Instant,
}

/// The bytes are empty if there is a spool.
pub(super) async fn read(
    body: &mut Incoming,
    limit: usize,
    seats: &Arc<Semaphore>,
) -> Result<(Bytes, Option<Arc<Spool>>), Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large(limit));
    }
    let (mut reading, mut start) =
        (Reading { body, length: 0, limit, began: Instant::now() }, BytesMut::new());
    while let Some(chunk) = reading.next(SMALL_WITHIN).await? {
        start.extend_from_slice(&chunk);
        if start.len() > IN_MEMORY {
            let busy = |_| {
                Refusal::new(
                    Code::RateLimited,
                    format!("{MOST_LARGE_BODIES} large requests are under way. Retry shortly."),
                )
            };
            let seat = seats.clone().try_acquire_owned().map_err(busy)?;
            return Ok((
                Bytes::new(),
                Some(Arc::new(Box::pin(reading.spool(start.freeze(), seat)).await?)),
            ));
        }
    }
    Ok((start.freeze(), None))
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
        let (mut hasher, mut next) = (blake3::Hasher::new(), Some(start));
        while let Some(chunk) = next {
            hasher.update(&chunk);
            file.write_all(&chunk).await.map_err(unwritable)?;
            next = self.next(LARGE_WITHIN).await?;
        }
        file.flush().await.map_err(unwritable)?;
        let body = LargeBody {
            digest: Digest::of([hasher.finalize().as_bytes()]),
            length: self.length as u64,
        };
        Ok(Spool { file: file.into_std().await, body, _seat: seat })
    }
}

fn too_large(limit: usize) -> Refusal {
    Refusal::new(Code::RequestTooLarge, format!("This request's body may have {limit} bytes."))
}
