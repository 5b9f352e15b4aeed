//! An event, which keeps the version of the object that it is about.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{ids::new_id, origin::Origin, row::Row, version::API_VERSION},
};

pub(crate) struct Event {
    id: Text,
    kind: &'static str,
    object: Arc<dyn Row>,
    origin: Origin,
}

impl Event {
    pub(crate) fn new(kind: &'static str, object: Arc<dyn Row>, origin: Origin) -> Self {
        Self { id: new_id("evt"), kind, object, origin }
    }
}

impl Row for Event {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.origin.seconds()
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![("type", Some(self.kind.into()))]
    }

    fn render(&self) -> Value {
        json!({
            "id": self.id,
            "object": "event",
            "api_version": API_VERSION,
            "created": self.created(),
            "data": {"object": self.object.render()},
            "livemode": false,
            "pending_webhooks": 0,
            "request": {"id": self.origin.request_id, "idempotency_key": self.origin.key},
            "type": self.kind,
        })
    }
}
