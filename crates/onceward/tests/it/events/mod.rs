//! What happens at Stripe without crossing the proxy.

mod refunds;

use serde_json::{Value, json};

use crate::support::*;

impl World {
    #[track_caller]
    fn sync(&self) -> Value {
        eventually("a whole sync", || {
            let synced = self.node.admin_post("/accounts/shop/sync", json!({})).ok();
            (synced["is_done"] == true).then_some(synced)
        })
    }

    /// Returns the id of what a request made that did not cross the proxy.
    #[track_caller]
    fn elsewhere(&self, path: &str, form: &str) -> String {
        self.vendor.directly(path, form).send().ok()["id"].as_str().unwrap().to_owned()
    }

    /// How many have ever been raised.
    fn alerts(&self) -> i64 {
        self.home.sqlite().query_row("SELECT count(*) FROM alerts", [], |row| row.get(0)).unwrap()
    }
}
