//! Reads typed values from a request, with Stripe's validation errors.

use http::StatusCode;

use super::error::Error;
use crate::{
    exchange::{MAX_BODY_BYTES, Request},
    fields::Text,
    form::{Form, MAX_PARAMETERS},
};

pub(super) type Params = Form;

const MAX_AMOUNT: i64 = 999_999_999_999;
const FORM_TYPE: &str = "application/x-www-form-urlencoded";

pub(super) fn parse(request: &Request) -> Result<Params, Error> {
    let body = request.body.as_ref().ok_or_else(|| {
        Error::invalid(format!("The request body is over {MAX_BODY_BYTES} bytes."))
            .status(StatusCode::PAYLOAD_TOO_LARGE)
    })?;
    let content_type = request.header("content-type").unwrap_or_default();
    let upload = content_type.split_once("boundary=").filter(|_| request.path() == "/v1/files");
    if let Some((_, boundary)) = upload {
        return Form::parse("", upload_as_form(body, boundary.trim_matches('"')).as_bytes())
            .ok_or_else(|| Error::invalid("The upload has too many parts."));
    }
    let other_type = request
        .header("content-type")
        .filter(|given| !given.to_ascii_lowercase().starts_with(FORM_TYPE));
    if let Some(given) = other_type.filter(|_| !body.is_empty()) {
        return Err(Error::invalid(format!(
            "Invalid request: the body is {given}. Send {FORM_TYPE}."
        )));
    }
    Form::parse(request.head.uri.query().unwrap_or_default(), body)
        .ok_or_else(|| Error::invalid(format!("The request has over {MAX_PARAMETERS} parameters.")))
}

/// The file itself becomes `file[size]`.
fn upload_as_form(body: &[u8], boundary: &str) -> String {
    // One character for each byte, so that sizes hold.
    let text: String = body.iter().map(|&byte| char::from(byte & 0x7f)).collect();
    let delimiter = format!("--{boundary}");
    let parts = text.split(&delimiter).filter_map(|part| {
        let (head, value) = part.strip_suffix("\r\n")?.split_once("\r\n\r\n")?;
        Some(match head.split_once(" name=\"")?.1.split('"').next()? {
            "file" => ("file[size]", value.len().to_string()),
            name => (name, value.to_owned()),
        })
    });
    form_urlencoded::Serializer::new(String::new()).extend_pairs(parts).finish()
}

impl Params {
    pub(super) fn text(&self, name: &str) -> Option<Text> {
        self.get(name).map(Text::from)
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, Error> {
        self.get(name).ok_or_else(|| Error::missing_param(name))
    }

    pub(super) fn integer(&self, name: &str) -> Result<Option<i64>, Error> {
        let parse = |value: &str| {
            value.parse().map_err(|_| {
                Error::invalid(format!("Invalid integer: {value}"))
                    .code("parameter_invalid_integer")
                    .param(name)
            })
        };
        self.get(name).map(parse).transpose()
    }

    pub(super) fn amount(&self, name: &str) -> Result<Option<i64>, Error> {
        match self.integer(name)? {
            Some(..=0) => Err(Error::invalid("This value must be greater than or equal to 1.")
                .code("parameter_invalid_integer")
                .param(name)),
            Some(amount) if amount > MAX_AMOUNT => {
                Err(Error::invalid(format!("Amount must be no more than {MAX_AMOUNT}."))
                    .code("amount_too_large")
                    .param(name))
            }
            amount => Ok(amount),
        }
    }

    pub(super) fn currency(&self) -> Result<Option<Text>, Error> {
        match self.get("currency") {
            Some(code)
                if code.len() != 3 || !code.bytes().all(|byte| byte.is_ascii_alphabetic()) =>
            {
                Err(Error::invalid(format!("Invalid currency: {code}.")).param("currency"))
            }
            code => Ok(code.map(|code| code.to_ascii_lowercase().into())),
        }
    }

    /// The required `amount` and `currency`.
    pub(super) fn money(&self) -> Result<(i64, Text), Error> {
        let amount = self.amount("amount")?.ok_or_else(|| Error::missing_param("amount"))?;
        Ok((amount, self.currency()?.ok_or_else(|| Error::missing_param("currency"))?))
    }

    pub(super) fn flag(&self, name: &str) -> Result<Option<bool>, Error> {
        let parse = |value: &str| {
            value
                .to_ascii_lowercase()
                .parse()
                .map_err(|_| Error::invalid(format!("Invalid boolean: {value}")).param(name))
        };
        self.get(name).map(parse).transpose()
    }

    pub(super) fn choice(
        &self,
        name: &str,
        options: &[&'static str],
    ) -> Result<Option<&'static str>, Error> {
        let pick = |value| {
            let option = options.iter().copied().find(|option| *option == value);
            option.ok_or_else(|| {
                Error::invalid(format!("Invalid {name}: must be one of {}", options.join(", ")))
                    .param(name)
            })
        };
        self.get(name).map(pick).transpose()
    }
}
