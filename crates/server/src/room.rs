//! The one budget for bodies that are held in memory: callers' requests and vendors' answers.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;
use onceward_core::{Code, Refusal};

/// A request that is being judged is in memory several times over, and the process has 1 GiB in
/// `deploy/kubernetes.yaml`.
const MOST_BYTES: usize = 128 << 20;
/// A body up to this size always has room. The limit on calls bounds how many there are.
pub(crate) const SMALL_BYTES: usize = 16 << 10;

/// How many bytes are taken. Clones share the count.
#[derive(Clone, Default)]
pub(crate) struct Room(Arc<AtomicUsize>);

/// What becomes of a body that does not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfFull {
    Refuse,
    /// It cannot be asked for again, as a payment's answer cannot. Others wait until it has gone.
    Overdraw,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct NoRoom;

/// A part of the room, given back when this is dropped.
pub(crate) struct Share {
    room: Room,
    bytes: usize,
}

/// A body that is arriving. It holds a share for all the memory that it has asked for.
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    share: Share,
    if_full: IfFull,
}

impl Room {
    pub(crate) fn taken(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Whether a large answer might find no room.
    pub(crate) fn is_short(&self) -> bool {
        self.taken() > MOST_BYTES / 4 * 3
    }

    /// For bytes that are in memory already.
    pub(crate) fn overdraw(&self, bytes: usize) -> Share {
        self.0.fetch_add(bytes, Relaxed);
        Share { room: self.clone(), bytes }
    }

    /// Room for the `expected` length is taken at once, so bodies do not each get part of the way.
    pub(crate) fn buffer(&self, expected: usize, if_full: IfFull) -> Result<Buffer, NoRoom> {
        let mut buffer = Buffer { bytes: Vec::new(), share: self.overdraw(0), if_full };
        buffer.grow_to(expected).map(|()| buffer)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.room.0.fetch_sub(self.bytes, Relaxed);
    }
}

impl Buffer {
    fn grow_to(&mut self, capacity: usize) -> Result<(), NoRoom> {
        if capacity > SMALL_BYTES {
            let more = capacity.saturating_sub(self.share.bytes);
            let fits = |taken: &usize| *taken <= MOST_BYTES || self.if_full == IfFull::Overdraw;
            let take = |taken: usize| taken.checked_add(more).filter(fits);
            self.share.room.0.fetch_update(Relaxed, Relaxed, take).map_err(|_| NoRoom)?;
            self.share.bytes += more;
        }
        self.bytes.reserve_exact(capacity.saturating_sub(self.bytes.len()));
        Ok(())
    }

    pub(crate) fn push(&mut self, chunk: &[u8]) -> Result<(), NoRoom> {
        let length = self.bytes.len() + chunk.len();
        if length > self.bytes.capacity() {
            self.grow_to(length.next_power_of_two())?;
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// The share lasts as long as any clone or slice of the result.
    pub(crate) fn freeze(self) -> Bytes {
        if self.share.bytes == 0 { self.bytes.into() } else { Bytes::from_owner(self) }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl From<NoRoom> for Refusal {
    fn from(_: NoRoom) -> Self {
        let message = "This Onceward server holds as many large requests and answers as it has \
                       memory for. Nothing was changed. Retry shortly, or add a node.";
        Self::new(Code::RateLimited, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_room_takes_only_what_is_small_or_must_not_be_lost() {
        let room = Room::default();
        let _full = room.overdraw(MOST_BYTES);
        for (length, if_full, fits) in [
            (SMALL_BYTES, IfFull::Refuse, true),
            (SMALL_BYTES + 1, IfFull::Refuse, false),
            (SMALL_BYTES + 1, IfFull::Overdraw, true),
        ] {
            for announced in [0, length] {
                let fill = |mut buffer: Buffer| (0..length).try_for_each(|_| buffer.push(b"x"));
                assert_eq!(room.buffer(announced, if_full).and_then(fill).is_ok(), fits);
                assert_eq!(room.taken(), MOST_BYTES);
            }
        }
    }

    #[test]
    fn room_comes_back_with_the_last_slice_of_a_body() {
        let room = Room::default();
        let mut buffer = room.buffer(100_000, IfFull::Refuse).unwrap();
        buffer.push(&[7; 100_000]).unwrap();
        let slice = buffer.freeze().slice(..1);
        assert_eq!((room.taken(), &*slice), (100_000, &[7][..]));
        drop(slice);
        assert_eq!(room.taken(), 0);
    }
}
