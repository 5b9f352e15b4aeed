//! An answer's body on its way to a caller, who may never read it.

use std::{
    collections::VecDeque,
    io,
    pin::Pin,
    sync::{Arc, Mutex, Weak},
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep},
};

use crate::{
    node::lock,
    room::{Room, SMALL_BYTES, Share},
};

const PIECE_BYTES: usize = 32 << 10;
/// How long a caller may read nothing of a large answer before it loses the rest.
const PATIENCE: Duration = Duration::from_secs(30);
const PATIENCE_WHEN_SHORT: Duration = Duration::from_secs(5);

pub(crate) struct Outflow {
    content: Content,
    bytes_left: usize,
    /// Fired when the connection takes the last of the body.
    taken: Option<oneshot::Sender<()>>,
}

enum Content {
    Small(Option<Bytes>),
    /// A connection does not poll a body while its caller is not reading, so a task of its own
    /// has to be able to reach the pieces.
    Large(Arc<Mutex<Pieces>>),
}

struct Pieces {
    unread: VecDeque<(Bytes, Share)>,
    last_read_at: Instant,
}

impl Outflow {
    pub(crate) fn new(body: Bytes, taken: Option<oneshot::Sender<()>>, room: &Room) -> Self {
        let bytes_left = body.len();
        if bytes_left <= SMALL_BYTES {
            return Self { content: Content::Small(Some(body)), bytes_left, taken };
        }
        // Copies, since one slice left in a connection's buffer would keep the whole body alive.
        let piece = |part: &[u8]| (Bytes::copy_from_slice(part), room.overdraw(part.len()));
        let unread = body.chunks(PIECE_BYTES).map(piece).collect();
        let pieces = Arc::new(Mutex::new(Pieces { unread, last_read_at: Instant::now() }));
        tokio::spawn(drop_if_unread(Arc::downgrade(&pieces), room.clone()));
        Self { content: Content::Large(pieces), bytes_left, taken }
    }

    fn next_piece(&mut self) -> Option<Bytes> {
        match &mut self.content {
            Content::Small(body) => body.take(),
            Content::Large(pieces) => {
                let mut pieces = lock(pieces);
                pieces.last_read_at = Instant::now();
                pieces.unread.pop_front().map(|(piece, _)| piece)
            }
        }
    }
}

async fn drop_if_unread(pieces: Weak<Mutex<Pieces>>, room: Room) {
    loop {
        sleep(Duration::from_secs(1)).await;
        let Some(pieces) = pieces.upgrade() else { return };
        let mut pieces = lock(&pieces);
        let patience = if room.is_short() { PATIENCE_WHEN_SHORT } else { PATIENCE };
        if pieces.last_read_at.elapsed() >= patience {
            return pieces.unread.clear();
        }
    }
}

impl Body for Outflow {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Some(piece) = self.next_piece() else {
            return Poll::Ready((self.bytes_left > 0).then(|| Err(io::ErrorKind::TimedOut.into())));
        };
        self.bytes_left -= piece.len();
        if self.bytes_left == 0
            && let Some(taken) = self.taken.take()
        {
            _ = taken.send(());
        }
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.bytes_left == 0 && !matches!(self.content, Content::Small(Some(_)))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.bytes_left as u64)
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_reader_gets_it_all_and_one_that_stops_gets_an_error_and_is_not_served() {
        for (pause, is_whole) in [(PATIENCE / 2, true), (PATIENCE * 2, false)] {
            let (room, (taken, was_taken)) = (Room::default(), oneshot::channel());
            let mut outflow = Outflow::new(vec![7; 4 * PIECE_BYTES].into(), Some(taken), &room);
            for _ in 0..3 {
                assert!(room.taken() > 0);
                outflow.frame().await.unwrap().unwrap();
                sleep(PATIENCE / 3).await;
            }
            sleep(pause).await;
            assert_eq!(room.taken() > 0, is_whole);
            assert_eq!(outflow.collect().await.is_ok(), is_whole);
            assert_eq!((was_taken.await.is_ok(), room.taken()), (is_whole, 0));
        }
    }
}
