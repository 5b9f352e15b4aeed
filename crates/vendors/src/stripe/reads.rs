//! What a description reads from Stripe. It starts again after each read.

use onceward_core::{Answer, Description, Effect, Refusal, Request};
use serde_json::Value;

use super::objects::{self, escape};
use crate::{Context, form::FORM};

/// Describing ended early, with this effect.
pub(super) struct Stop(pub Box<Effect>);

/// An object, by its collection's path and its id.
pub(super) struct Locator<'a> {
    pub collection: String,
    pub id: &'a str,
}

pub(super) struct Reads<'a> {
    context: &'a Context<'a>,
    namespace: String,
    api_version: Option<String>,
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self(Box::new(Effect::Refused(refusal)))
    }
}

impl<'a> Locator<'a> {
    pub(super) fn v1(collection: &str, id: &'a str) -> Self {
        Self { collection: format!("/v1/{collection}"), id }
    }

    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.collection, escape(self.id))
    }
}

impl<'a> Reads<'a> {
    pub(super) fn new(description: &Description, context: &'a Context<'a>) -> Self {
        let (namespace, api_version) =
            (description.namespace.clone(), description.api_version.clone());
        Self { context, namespace, api_version }
    }

    /// Null if the account's secret may not read it.
    pub(super) fn get(&self, target: String) -> Result<Value, Stop> {
        let answer =
            self.ask(objects::get(target, &self.namespace, self.api_version.as_deref()))?;
        match answer.status {
            200..300 => Ok(objects::json(answer)),
            403 => Ok(Value::Null),
            _ => Err(Stop(Box::new(Effect::Missing(answer.clone())))),
        }
    }

    /// For an endpoint that takes a POST and changes nothing.
    pub(super) fn preview(&self, path: &str, form: String) -> Result<&'a Answer, Stop> {
        let mut request = objects::get(path.into(), &self.namespace, self.api_version.as_deref());
        (request.method, request.body) = ("POST".into(), form.into());
        request.headers.set("content-type", FORM);
        self.ask(request)
    }

    fn ask(&self, request: Request) -> Result<&'a Answer, Stop> {
        self.context.answer_to(&request).ok_or_else(|| Stop(Box::new(Effect::NeedsRead(request))))
    }
}
