//! A card's security code is never stored. A resend takes it from the repeat that causes it.

use std::ops::Range;

use crate::values::Request;

/// Stands in a stored body where a code was. No encoded form has one.
const GAP: u8 = 0;

/// Where a request has them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SecurityCodes {
    /// These bytes of its body, in order.
    At(Vec<Range<usize>>),
    /// Where they cannot be cut out, so the request is not stored at all.
    Elsewhere,
}

impl Default for SecurityCodes {
    fn default() -> Self {
        Self::At(Vec::new())
    }
}

impl SecurityCodes {
    /// The request as it may be stored.
    pub(crate) fn cut_from(&self, request: &Request) -> Option<Request> {
        let Self::At(places) = self else { return None };
        if places.is_empty() {
            return Some(request.clone());
        }
        let starts = [0].into_iter().chain(places.iter().map(|place| place.end));
        let ends = places.iter().map(|place| place.start).chain([request.body.len()]);
        let kept: Option<Vec<&[u8]>> =
            starts.zip(ends).map(|(start, end)| request.body.get(start..end)).collect();
        Some(Request { body: kept?.join(&GAP).into(), ..request.clone() })
    }

    /// A stored request with its gaps filled from `repeat`, if that has a code for each.
    pub(crate) fn put_back(&self, stored: Request, repeat: &Request) -> Option<Request> {
        if !stored.body.contains(&GAP) {
            return Some(stored);
        }
        let Self::At(places) = self else { return None };
        let mut pieces = stored.body.split(|byte| *byte == GAP);
        let mut body = pieces.next()?.to_vec();
        for place in places {
            body.extend(repeat.body.get(place.clone())?.iter().chain(pieces.next()?));
        }
        pieces.next().is_none().then(|| Request { body: body.into(), ..stored.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_cut_out_and_come_back_from_a_repeat_that_has_as_many() {
        let request =
            |body: &'static str| Request { body: body.into(), ..Request::new("POST", "/") };
        let stored =
            SecurityCodes::At(vec![2..5, 8..11]).cut_from(&request("a=123&b=456&c=1")).unwrap();
        assert_eq!(stored.body, "a=\0&b=\0&c=1");
        let resent = |places| {
            SecurityCodes::At(places).put_back(stored.clone(), &request("c=2&a=123&b=456"))
        };
        assert_eq!(resent(vec![6..9, 12..15]), Some(request("a=123&b=456&c=1")));
        assert_eq!([resent(vec![]), resent(vec![6..9, 12..15, 2..3])], [None, None]);
        assert_eq!(SecurityCodes::Elsewhere.cut_from(&request("a=123")), None);
    }
}
