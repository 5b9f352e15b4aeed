//! For a caller with no SDK: which operations there are, and how JSON parameters become a request.

use onceward_core::{Refusal, Request};
use serde_json::{Map, Value};

use crate::form::{FORM, JSON, malformed};

/// One row of a vendor's table.
pub struct Listing {
    pub name: &'static str,
    pub method: &'static str,
    /// `{}` stands for an id.
    pub path: String,
    /// No wildcard allows it.
    pub is_sensitive: bool,
}

/// A request that is not yet in its vendor's encoding.
pub struct Draft {
    pub method: &'static str,
    pub path: String,
    pub params: Map<String, Value>,
    pub connected_account: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// A list is `a[0]=x&a[1]=y`.
    IndexedForm,
    /// A list is `a=x&a=y`.
    RepeatingForm,
    Json,
}

impl Draft {
    /// `account_header` names a connected account, if the vendor has those.
    pub(crate) fn encode(
        self,
        encoding: Encoding,
        account_header: Option<&str>,
    ) -> Result<Request, Refusal> {
        let Self { method, path, params, connected_account } = self;
        if !path.starts_with('/') || path.contains(['{', '}', '#', ' ']) {
            return Err(malformed(
                "Give a `path` that starts with `/`, with an id in place of each `{}`.",
            ));
        }
        let mut request = Request::new(method, path);
        if let Some(account) = connected_account.filter(|own| !own.is_empty()) {
            let refusal = || malformed("This vendor has no connected accounts. Leave that out.");
            request.headers.set(account_header.ok_or_else(refusal)?, account);
        }
        let form = || {
            let mut form = form_urlencoded::Serializer::new(String::new());
            params.iter().for_each(|(name, value)| flatten(&mut form, name, value, encoding));
            form.finish()
        };
        match (method, encoding) {
            ("GET" | "DELETE", _) if params.is_empty() => {}
            ("GET" | "DELETE", _) => {
                let joint = if request.target.contains('?') { '&' } else { '?' };
                request.target = format!("{}{joint}{}", request.target, form());
            }
            (_, Encoding::Json) => {
                request.headers.set("content-type", JSON);
                request.body = Value::Object(params).to_string().into();
            }
            (_, Encoding::IndexedForm | Encoding::RepeatingForm) => {
                request.headers.set("content-type", FORM);
                request.body = form().into();
            }
        }
        Ok(request)
    }
}

/// The JSON parser has already bounded the depth.
fn flatten(
    form: &mut form_urlencoded::Serializer<'_, String>,
    name: &str,
    value: &Value,
    encoding: Encoding,
) {
    match value {
        Value::Object(fields) => {
            for (key, inner) in fields {
                flatten(form, &format!("{name}[{key}]"), inner, encoding);
            }
        }
        Value::Array(items) => {
            for (place, inner) in items.iter().enumerate() {
                match encoding {
                    Encoding::RepeatingForm => flatten(form, name, inner, encoding),
                    Encoding::IndexedForm | Encoding::Json => {
                        flatten(form, &format!("{name}[{place}]"), inner, encoding)
                    }
                }
            }
        }
        // An empty value would clear the field, and models write null for what they leave out.
        Value::Null => {}
        Value::String(text) => _ = form.append_pair(name, text),
        Value::Bool(_) | Value::Number(_) => _ = form.append_pair(name, &value.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Vendor, resend::Resend, stripe::Stripe, twilio::Twilio};

    #[test]
    fn parameters_take_their_vendors_encoding_and_stay_text() {
        let params = json!({"a": {"b": [1, true]}, "c": null, "d": "x&y=é"});
        let (indexed, json) =
            ("a%5Bb%5D%5B0%5D=1&a%5Bb%5D%5B1%5D=true&d=x%26y%3D%C3%A9", params.to_string());
        let table: [(&dyn Vendor, _, _, _); 5] = [
            (&Stripe, "POST", "/v1/x", format!("/v1/x {indexed}")),
            (&Stripe, "GET", "/v1/x?e=1", format!("/v1/x?e=1&{indexed} ")),
            (&Stripe, "POST", "/v2/x", format!("/v2/x {json}")),
            (&Resend, "POST", "/x", format!("/x {json}")),
            (&Twilio, "POST", "/x", "/x a%5Bb%5D=1&a%5Bb%5D=true&d=x%26y%3D%C3%A9".into()),
        ];
        for (vendor, method, path, expected) in table {
            let params = params.as_object().unwrap().clone();
            let draft = Draft { method, path: path.into(), params, connected_account: None };
            let Request { target, body, .. } = vendor.compose(draft).unwrap();
            assert_eq!(format!("{target} {}", str::from_utf8(&body).unwrap()), expected);
        }
    }
}
