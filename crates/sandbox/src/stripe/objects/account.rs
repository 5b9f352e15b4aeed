//! An account.

use serde_json::{Value, json};

use crate::stripe::labels::{Labels, shape};

pub(crate) fn render(id: &str) -> Value {
    Labels::default().render(shape!("account"), json!({"id": id}))
}
