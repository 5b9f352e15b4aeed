//! The names of an upload's parts, read in bounded memory.

use std::io::{self, Read};

use memchr::memmem;
use onceward_core::{Code, Refusal, Request};

use crate::{Spooled, form::malformed};

pub(super) const PATH: &str = "/v1/files";
/// Stripe's largest file is a Terminal app of 200 MB. It checks each purpose's own limit itself.
pub(super) const MOST_BYTES: usize = 201 << 20;
const MOST_PARTS: usize = 100;
const MOST_HEAD_BYTES: usize = 4 << 10;
const CHUNK_BYTES: u64 = 64 << 10;

pub(super) fn part_names(
    request: &Request,
    spooled: Option<&dyn Spooled>,
) -> Result<Vec<String>, Refusal> {
    let boundary = boundary(request.headers.get("content-type").unwrap_or_default())?;
    match spooled {
        Some(spooled) => scan(boundary, spooled.open().map_err(unreadable)?),
        None => scan(boundary, &*request.body),
    }
}

fn unreadable(_: io::Error) -> Refusal {
    Refusal::new(Code::StoreUnavailable, "The upload could not be read back. Send it again.")
}

/// Wherever the boundary stands a part is taken to start, so no laxer reader can find one more.
fn scan(boundary: &str, mut body: impl Read) -> Result<Vec<String>, Refusal> {
    let delimiter = format!("--{boundary}");
    let (finder, overlap) = (memmem::Finder::new(&delimiter), delimiter.len() + MOST_HEAD_BYTES);
    let (mut window, mut names) = (Vec::new(), Vec::new());
    loop {
        let added = body.by_ref().take(CHUNK_BYTES).read_to_end(&mut window).map_err(unreadable)?;
        let settled = if added == 0 { window.len() } else { window.len().saturating_sub(overlap) };
        for start in finder.find_iter(&window).take_while(|start| *start < settled) {
            let part = window.get(start + delimiter.len()..).unwrap_or_default();
            if !part.starts_with(b"--") {
                names.push(part_name(part).ok_or_else(|| {
                    malformed(
                        "Each part of an upload needs one plain `name` in its Content-Disposition.",
                    )
                })?);
            }
            if names.len() > MOST_PARTS {
                let message = format!("An upload may have {MOST_PARTS} parts.");
                return Err(Refusal::new(Code::RequestTooLarge, message));
            }
        }
        if added == 0 {
            return Ok(names);
        }
        window.drain(..settled);
    }
}

fn boundary(content_type: &str) -> Result<&str, Refusal> {
    let (media_type, parameter) = content_type.split_once(';').unwrap_or_default();
    let (name, value) = parameter.split_once('=').unwrap_or_default();
    let boundary = value.trim().trim_matches('"');
    let is_plain = media_type.trim().eq_ignore_ascii_case("multipart/form-data")
        && name.trim().eq_ignore_ascii_case("boundary")
        && (1..=70).contains(&boundary.len())
        && boundary.chars().all(|c| c.is_ascii_alphanumeric() || "'()+_-./:=?".contains(c));
    is_plain.then_some(boundary).ok_or_else(|| {
        malformed("Send an upload as `multipart/form-data; boundary=…`, with no other parameter.")
    })
}

fn part_name(part: &[u8]) -> Option<String> {
    let head = part.get(..MOST_HEAD_BYTES).unwrap_or(part);
    let head = String::from_utf8_lossy(head.get(..memmem::find(head, b"\r\n\r\n")?)?);
    let head = head.to_ascii_lowercase();
    // Some parsers take a part's name from there.
    if head.contains("\ncontent-id") {
        return None;
    }
    // `name*=` and its like count too, and then fail as names.
    let mut names = head.split([';', '\n']).filter_map(|item| item.trim().strip_prefix("name"));
    let name = names.next().filter(|_| names.next().is_none())?.strip_prefix('=')?;
    Some(name.trim_matches('"').to_owned())
}
