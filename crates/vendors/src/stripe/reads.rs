//! What a description reads from Stripe.

use onceward_core::{Answer, Description, Effect, Request};
use serde_json::Value;

use super::objects::{self, escape};
pub(super) use crate::look_ups::Stop;
use crate::{Context, form::FORM, look_ups::LookUps};

/// An object, by its collection's path and its id.
pub(super) struct Locator<'a> {
    pub collection: String,
    pub id: &'a str,
}

pub(super) struct Reads<'a>(LookUps<'a>);

impl<'a> Locator<'a> {
    pub(super) fn v1(collection: &str, id: &'a str) -> Self {
        Self { collection: format!("/v1/{collection}"), id }
    }

    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.collection, escape(self.id))
    }
}

impl<'a> Reads<'a> {
    pub(super) fn new(description: &'a Description, context: &'a Context<'a>) -> Self {
        Self(LookUps::new(description, context))
    }

    /// Null if the account's secret may not read it.
    pub(super) async fn get(&self, target: String) -> Result<Value, Stop> {
        // Boxed, so that a call with no look-up does not carry the room for one.
        let answer = Box::pin(self.0.answer_to(self.request(target))).await?;
        match answer.status {
            200..300 => Ok(objects::json(&answer)),
            403 => Ok(Value::Null),
            _ => Err(Stop(Box::new(Effect::Missing(answer)))),
        }
    }

    /// For an endpoint that takes a POST and changes nothing.
    pub(super) async fn preview(&self, path: &str, form: String) -> Result<Answer, Stop> {
        let mut request = self.request(path.into());
        (request.method, request.body) = ("POST".into(), form.into());
        request.headers.set("content-type", FORM);
        self.0.answer_to(request).await
    }

    fn request(&self, target: String) -> Request {
        let Description { namespace, api_version, .. } = self.0.description;
        objects::get(target, namespace, api_version.as_deref())
    }
}
