//! Headers that seem to say how a body is to be read, and make no difference to this one.

use onceward_core::Headers;

/// Drops them, so that the vendor cannot read the body in another way than the proxy does.
pub(super) fn drop_idle(headers: &mut Headers, is_ascii: bool) {
    if headers.all("content-encoding").all(|coding| coding.eq_ignore_ascii_case("identity")) {
        headers.remove("content-encoding");
    }
    let is_idle = |part: &str| {
        let Some((name, label)) = part.split_once('=') else { return false };
        let is = |wanted| label.trim().trim_matches('"').eq_ignore_ascii_case(wanted);
        name.trim().eq_ignore_ascii_case("charset") && !is("utf-8") && (is_ascii || is("utf8"))
    };
    // Two of these are refused later, and setting one here would hide the other.
    let given = headers.get("content-type").filter(|_| headers.all("content-type").count() == 1);
    if let Some(given) = given.filter(|given| given.split(';').any(is_idle)) {
        let kept: Vec<&str> = given.split(';').filter(|part| !is_idle(part)).collect();
        headers.set("content-type", kept.join(";"));
    }
}
