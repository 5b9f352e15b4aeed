//! What happens at Stripe without crossing the proxy.

mod checkout;
mod following;
mod leaving;
mod refunds;
mod restoring;
mod webhooks;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

const SIGNING_SECRET: &str = "whsec_OfTheEndpointInTheTests";
const DEBIT: &str = "payment_method=pm_usBankAccount&confirm=true";

fn listening() -> World {
    let world = World::at(Home::new().with("ONCEWARD_EVENTS_LISTEN", "127.0.0.1:0"));
    world.home.with("STRIPE_WEBHOOK_SECRET", SIGNING_SECRET).run("accounts set-event-secrets shop");
    world
}

impl World {
    fn endpoint(&self) -> String {
        let printed = self.node.process.stdout();
        let url = printed.lines().find_map(|line| line.trim().strip_prefix("webhooks"));
        url.unwrap().trim().replace("ACCOUNT", "shop")
    }

    /// Has the sandbox send its webhooks in this way, and returns the statuses that they got.
    fn deliver(&self, mut how: Value) -> BTreeSet<u64> {
        how["url"] = json!(self.endpoint());
        how["secret"] = json!(how["secret"].as_str().unwrap_or(SIGNING_SECRET));
        let sent = self.vendor.directly("/_sandbox/webhooks", &how.to_string()).send().ok();
        sent["sent"].as_array().unwrap().iter().map(|own| own["status"].as_u64().unwrap()).collect()
    }

    #[track_caller]
    fn hear(&self, how: Value) {
        assert_eq!(self.deliver(how), [200].into());
    }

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
