//! Puts a database at a distance: a relay on loopback that holds back what the database says.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

/// Returns the URL through the relay. It uses threads, since an async timer is up to 1 ms late.
pub(crate) fn away(url: &str, round_trip: Duration) -> Result<String> {
    let address = url.split(['@', '/']).nth(3).context("the database URL has no user@host:port")?;
    let (listener, target) = (TcpListener::bind("127.0.0.1:0")?, address.to_owned());
    let through = url.replace(address, &listener.local_addr()?.to_string());
    thread::spawn(move || -> io::Result<()> {
        for node in listener.incoming() {
            let (node, database) = (node?, TcpStream::connect(&target)?);
            node.set_nodelay(true).and(database.set_nodelay(true))?;
            carry(node.try_clone()?, database.try_clone()?, Duration::ZERO);
            carry(database, node, round_trip);
        }
        Ok(())
    });
    Ok(through)
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (leaving, under_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Some(bytes) = from.read(&mut buffer).ok().and_then(|count| buffer.get(..count))
            && !bytes.is_empty()
        {
            _ = leaving.send((Instant::now() + delay, bytes.to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in under_way {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
}
