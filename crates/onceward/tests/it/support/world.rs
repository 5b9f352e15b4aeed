//! The usual start of a test: one node, one account and one key.

use serde_json::{Value, json};

use super::{Call, Home, Node, Vendor};

pub(crate) const SECRET: &str = "sk_test_51TheVendorsOwnSecret";

pub(crate) struct World {
    pub node: Node,
    pub vendor: Vendor,
    pub home: Home,
    /// The secret of the key `billing`, of the account `shop`, with a cap of 100 dollars.
    pub key: String,
}

/// For a lifetime, so that no test can straddle a reset.
pub(crate) fn cap(dollars: &str) -> Value {
    json!({"caps": [{"amount": dollars, "currency": "usd", "per": "lifetime"}]})
}

/// The form of a charge.
pub(crate) fn order(number: usize, cents: u32) -> String {
    format!("amount={cents}&currency=usd&customer=cus_ada&metadata[order_id]=order-{number}")
}

impl World {
    pub(crate) fn start() -> Self {
        Self::at(Home::new())
    }

    pub(crate) fn at(home: Home) -> Self {
        Self::around(home.serve(), home, Vendor::start())
    }

    pub(crate) fn around(node: Node, home: Home, vendor: Vendor) -> Self {
        let account =
            json!({"name": "shop", "vendor": "stripe", "secret": SECRET, "base_url": vendor.url});
        node.admin_post("/accounts", account).ok();
        Self { key: node.new_key("billing", cap("100")), node, vendor, home }
    }

    /// Adds the account `texts`, and returns its SID.
    pub(crate) fn add_twilio(&self) -> String {
        let sid = format!("AC{}", "0".repeat(32));
        let account = json!({"name": "texts", "vendor": "twilio", "secret": "0".repeat(32),
                             "account_sid": sid, "base_url": self.vendor.url});
        self.node.admin_post("/accounts", account).ok();
        sid
    }

    pub(crate) fn post(&self, path: &str, form: &str) -> Call {
        self.node.post(&self.key, path, form)
    }

    /// One attempt at paying for an order, under a fresh idempotency key.
    pub(crate) fn pay(&self, number: usize, cents: u32) -> Call {
        self.node.charge(&self.key, &order(number, cents))
    }

    pub(crate) fn crash_and_restart(&mut self) {
        self.node.process.kill();
        self.node = self.home.serve();
    }
}
