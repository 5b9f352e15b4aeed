//! Sits between a body and the JSON parser, to bound what the parser keeps and digest the rest.

use std::{
    cell::RefCell,
    io::{self, BufRead, BufReader, Read},
};

use onceward_core::Digest;

const CHUNK_BYTES: usize = 64 << 10;
/// For names, and the space between values.
const MOST_BETWEEN_VALUES: usize = 4 << 10;
/// The parser keeps a byte for each level of a value that it skips.
const MOST_SKIPPED_BRACKETS: usize = 1 << 20;

pub(super) struct Tap<'a>(RefCell<State<'a>>);

struct State<'a> {
    body: BufReader<&'a mut dyn Read>,
    /// Bytes that may still be read, or brackets while skipping.
    allowance: usize,
    skipped: Option<Skipped>,
}

struct Skipped {
    earlier: Digest,
    latest: Vec<u8>,
}

impl<'a> Tap<'a> {
    pub(super) fn new(body: &'a mut dyn Read) -> Self {
        let body = BufReader::with_capacity(CHUNK_BYTES, body);
        Self(RefCell::new(State { body, allowance: MOST_BETWEEN_VALUES, skipped: None }))
    }

    /// Reading fails with `FileTooLarge` once `parse` has taken more than this.
    pub(super) fn within<T>(&self, most_bytes: usize, parse: impl FnOnce() -> T) -> T {
        self.0.borrow_mut().allowance = most_bytes;
        let parsed = parse();
        self.0.borrow_mut().allowance = MOST_BETWEEN_VALUES;
        parsed
    }

    /// The digest of all that `skip` passes over, however long.
    pub(super) fn digest<E>(&self, skip: impl FnOnce() -> Result<(), E>) -> Result<Digest, E> {
        self.0.borrow_mut().skipped =
            Some(Skipped { earlier: Digest([0; 16]), latest: Vec::new() });
        let result = self.within(MOST_SKIPPED_BRACKETS, skip);
        let skipped = self.0.borrow_mut().skipped.take();
        result.map(|()| skipped.map_or(Digest([0; 16]), |skipped| skipped.digest()))
    }
}

impl Skipped {
    fn digest(&self) -> Digest {
        Digest::of([self.earlier.0.as_slice(), &self.latest])
    }
}

/// One byte at a time, which is how the parser reads.
impl Read for &Tap<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let state = &mut *self.0.borrow_mut();
        let ([place, ..], &[byte, ..]) = (into, state.body.fill_buf()?) else { return Ok(0) };
        state.body.consume(1);
        *place = byte;
        if let Some(skipped) = &mut state.skipped {
            skipped.latest.push(byte);
            if skipped.latest.len() == CHUNK_BYTES {
                skipped.earlier = skipped.digest();
                skipped.latest.clear();
            }
            if !matches!(byte, b'[' | b'{') {
                return Ok(1);
            }
        }
        state.allowance = state.allowance.checked_sub(1).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(1)
    }
}
