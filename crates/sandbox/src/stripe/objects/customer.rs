//! A customer.

use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{
        labels::{Labels, shape},
        row::Row,
    },
};

#[derive(Clone)]
pub(crate) struct Customer {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) balance: i64,
    /// The id of the card that invoices are charged to, if one was ever named.
    pub(crate) card: Option<Text>,
    pub(crate) labels: Labels,
    pub(crate) deleted: bool,
}

impl Row for Customer {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![("email", self.labels.text("email"))]
    }

    fn listed(&self) -> bool {
        !self.deleted
    }

    fn render(&self) -> Value {
        if self.deleted {
            return json!({"id": self.id, "object": "customer", "deleted": true});
        }
        let settings = json!({
            "custom_fields": null,
            "default_payment_method": self.card,
            "footer": null,
            "rendering_options": null,
        });
        self.labels.render(
            shape!("customer"),
            json!({"id": self.id, "created": self.created, "balance": self.balance, "invoice_settings": settings}),
        )
    }
}
