//! Takes the vendor's secret out of an answer. An error page, from the vendor or from something in
//! front of it, may quote the request.

use http::HeaderValue;
use memchr::{memchr3, memmem};
use onceward_core::{Answer, Secret};

const MASK: &[u8] = b"[secret]";
/// HTML's names for the punctuation that a secret or its Base64 can have.
const ENTITIES: &[(&str, u8)] = &[
    ("amp;", b'&'),
    ("apos;", b'\''),
    ("equals;", b'='),
    ("gt;", b'>'),
    ("lowbar;", b'_'),
    ("lt;", b'<'),
    ("plus;", b'+'),
    ("quot;", b'"'),
    ("sol;", b'/'),
];

/// Masks the secret itself, and whatever carried it in the request's `Authorization`.
pub(crate) fn without_secret(
    answer: Answer,
    secret: &Secret,
    authorization: Option<&HeaderValue>,
) -> Answer {
    let secret = secret.expose();
    let carrier = authorization.and_then(|header| header.to_str().ok()?.rsplit(' ').next());
    // Base64 can be read without its padding.
    let encoded = carrier.filter(|own| *own != secret).map(|own| own.trim_end_matches('='));
    encoded.into_iter().chain([secret]).fold(answer, without)
}

fn without(mut answer: Answer, form: &str) -> Answer {
    if let Some(body) = masked(&answer.body, form) {
        answer.body = body.into();
    }
    if answer.headers.iter().any(|(_, value)| masked(value.as_bytes(), form).is_some()) {
        let mask = |(name, value): (&str, &str)| {
            let bytes = masked(value.as_bytes(), form).unwrap_or_else(|| value.into());
            (name.to_owned(), String::from_utf8_lossy(&bytes).into_owned())
        };
        answer.headers = answer.headers.iter().map(mask).collect();
    }
    answer
}

/// Nothing if `text` does not hold `form`. Every other byte stays, since a body may be binary.
fn masked(text: &[u8], form: &str) -> Option<Vec<u8>> {
    let first = *form.as_bytes().first()?;
    // Most text has no escape, and is searched much faster as it is.
    if memchr3(b'%', b'&', b'\\', text).is_none() {
        memmem::find(text, form.as_bytes())?;
    }
    let may_start = |byte: &u8| *byte == first || matches!(byte, b'%' | b'&' | b'\\');
    let (mut kept, mut done, mut at) = (Vec::new(), 0, 0);
    while let Some(skipped) = text.get(at..)?.iter().position(may_start) {
        at += skipped;
        let rest = text.get(at..)?;
        let after =
            rest.strip_prefix(form.as_bytes()).or_else(|| form.bytes().try_fold(rest, after_byte));
        let Some(after) = after else {
            at += 1;
            continue;
        };
        kept.extend([text.get(done..at)?, MASK].concat());
        done = text.len() - after.len();
        at = done;
    }
    kept.extend(text.get(done..).filter(|_| done > 0)?);
    Some(kept)
}

/// What follows `wanted`, if `text` starts with it, plain or escaped.
fn after_byte(text: &[u8], wanted: u8) -> Option<&[u8]> {
    let escaped = unescape(text).filter(|(byte, _)| *byte == wanted);
    escaped.map(|(_, rest)| rest).or_else(|| text.strip_prefix(&[wanted]))
}

/// The byte that an escape of a URL, of JSON or of HTML stands for, and what follows the escape.
/// A page that quotes another page has escaped the escape's own first character once more.
fn unescape(text: &[u8]) -> Option<(u8, &[u8])> {
    match text {
        [b'%', b'2', b'5', rest @ ..] if number(rest, 2, 16).is_some() => number(rest, 2, 16),
        [b'%', rest @ ..] => number(rest, 2, 16),
        [b'\\', b'\\', b'\\', rest @ ..] | [b'\\', b'\\', rest @ ..] => {
            after_backslash(rest).or(Some((b'\\', rest)))
        }
        [b'\\', rest @ ..] => after_backslash(rest),
        [b'&', rest @ ..] => rest.strip_prefix(b"amp;").and_then(entity).or_else(|| entity(rest)),
        _ => None,
    }
}

fn after_backslash(text: &[u8]) -> Option<(u8, &[u8])> {
    match text {
        [b'u', rest @ ..] => number(rest, 4, 16),
        [b'x', rest @ ..] => number(rest, 2, 16),
        [byte, rest @ ..] if byte.is_ascii_punctuation() => Some((*byte, rest)),
        _ => None,
    }
}

fn entity(text: &[u8]) -> Option<(u8, &[u8])> {
    let (digits, radix) = match text {
        [b'#', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'#', digits @ ..] => (digits, 10),
        _ => {
            let named =
                |(name, byte): &(&str, u8)| Some((*byte, text.strip_prefix(name.as_bytes())?));
            return ENTITIES.iter().find_map(named);
        }
    };
    let length = digits.iter().take(8).position(|byte| *byte == b';')?;
    let (byte, rest) = number(digits, length, radix)?;
    Some((byte, rest.strip_prefix(b";")?))
}

fn number(text: &[u8], length: usize, radix: u32) -> Option<(u8, &[u8])> {
    let (digits, rest) = text.split_at_checked(length)?;
    Some((u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_masked_and_the_bytes_around_it_stay() {
        for spelling in [
            "sk_a/b+c",
            "sk%5Fa%2fb%2Bc",
            "sk_a%252Fb%252Bc",
            "%73%6b_a/b+c",
            r"sk_a\/b\u002Bc",
            r"sk\x5fa\\\/b\\u002bc",
            "sk&#x5f;a&#47;b&#0043;c",
            "sk&lowbar;a&sol;b&amp;#43;c",
        ] {
            let around = |middle: &[u8]| [b"\xff%", middle, b"\0&sk_a", middle, b"\\"].concat();
            let got = masked(&around(spelling.as_bytes()), "sk_a/b+c");
            assert_eq!(got, Some(around(MASK)), "{spelling}");
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in ["", "sk_a/b+", "sk_a%2Eb+c", "sk_a&#303;b+c", "sk_a%", r"sk\u00", "sk&#;"] {
            assert_eq!(masked(text.as_bytes(), "sk_a/b+c"), None, "{text}");
        }
        assert_eq!(masked(b"text", ""), None);
    }
}
