//! Decoding that refuses whatever the proxy and a vendor might read differently.

use std::ops::Range;

use onceward_core::{Code, Refusal, Request};
use percent_encoding::percent_decode;

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
pub(crate) const JSON: &str = "application/json";

pub(crate) fn malformed(message: impl Into<String>) -> Refusal {
    Refusal::new(Code::MalformedRequest, message)
}

/// Checks that a body, if there is one, is of the `expected` type and in UTF-8.
pub(crate) fn check_media_type(request: &Request, expected: &str) -> Result<(), Refusal> {
    let content_type = request.headers.get("content-type").unwrap_or_default().to_ascii_lowercase();
    let (media_type, charset) = content_type.split_once(';').unwrap_or((&content_type, ""));
    let is_utf8 = ["", "charset=utf-8", "charset=\"utf-8\""].contains(&charset.trim());
    let has_body = !request.body.is_empty() || request.large_body.is_some();
    if !has_body || (media_type.trim() == expected && is_utf8) {
        Ok(())
    } else {
        Err(malformed(format!("Send this call's body as {expected}, in UTF-8.")))
    }
}

/// The names and values of a form or query, in their order.
pub(crate) fn pairs(form: &[u8]) -> impl Iterator<Item = Result<(String, String), Refusal>> {
    form.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()).map(|pair| {
        let mut halves = pair.splitn(2, |byte| *byte == b'=');
        let name = decode(halves.next().unwrap_or_default())?;
        Ok((name, decode(halves.next().unwrap_or_default())?))
    })
}

/// Where the values of the parameters with such names stand in a form.
pub(crate) fn places(form: &[u8], is_wanted: fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut start = 0;
    let place = |pair: &[u8]| {
        let (from, until) = (start, start + pair.len());
        start = until + 1;
        let name = pair.split(|byte| *byte == b'=').next()?;
        decode(name)
            .is_ok_and(|name| is_wanted(&name))
            .then(|| until.min(from + name.len() + 1)..until)
    };
    form.split(|byte| *byte == b'&').filter_map(place).collect()
}

fn decode(raw: &[u8]) -> Result<String, Refusal> {
    if raw.contains(&b';') {
        return Err(malformed("Some servers read `;` as a separator. Write it as %3B."));
    }
    let is_escape =
        |rest: &[u8]| rest.get(..2).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
    if !raw.split(|byte| *byte == b'%').skip(1).all(is_escape) {
        return Err(malformed("A `%` is not followed by two hex digits. Write it as %25."));
    }
    let spaced: Vec<u8> = raw.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
    let text = percent_decode(&spaced).decode_utf8();
    text.map(String::from).map_err(|_| malformed("A parameter is not UTF-8. Encode text as UTF-8."))
}
