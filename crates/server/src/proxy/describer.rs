//! Has a vendor's module describe a request, as often as admission asks for more.

use std::sync::Arc;

use onceward_core::{
    Account, Answer, Call, Code, Description, Needs, Refusal, Request, machine::Step,
};
use onceward_vendors::{Context, Reader, Spooled, Vendor};

use super::body::Spool;
use crate::{
    node::Node,
    recovery::{AccountReader, Pace},
};

const MOST_READS: usize = 32;

#[derive(Clone)]
pub(crate) struct Describer {
    pub vendor: &'static dyn Vendor,
    pub account: Arc<Account>,
    /// As the caller sent it.
    pub request: Request,
    pub spool: Option<Arc<Spool>>,
    pub needs: Needs,
    pub reads: Vec<(Request, Answer)>,
}

impl Describer {
    pub(crate) async fn describe(&self) -> Description {
        if self.spool.is_none() {
            return self.describe_now();
        }
        let own = self.clone();
        tokio::task::spawn_blocking(move || own.describe_now()).await.unwrap_or_else(|_| {
            self.refused(
                Code::StoreUnavailable,
                "Onceward was interrupted. Nothing was sent. It is safe to retry.",
            )
        })
    }

    /// Does a step that asks for a new description. Any other step is left alone.
    pub(crate) async fn follow(&mut self, node: &Node, step: Step, call: &mut Call) {
        match step {
            Step::Describe(needs) => {
                (self.needs, call.described_for) = (needs, needs);
                call.description = self.describe().await;
            }
            Step::Read(account, read) => {
                call.description = self.after_reading(node, account, read).await
            }
            _ => {}
        }
    }

    async fn after_reading(
        &mut self,
        node: &Node,
        account: Arc<Account>,
        read: Request,
    ) -> Description {
        if self.reads.len() >= MOST_READS {
            return self.refused(
                Code::RequestTooLarge,
                "This call names too many objects to look up. Split it.",
            );
        }
        let reader =
            AccountReader { node, vendor: self.vendor, account: &account, pace: Pace::Unmetered };
        let Some(answer) = reader.read(read.clone()).await else {
            let message = "What this call names could not be read from the vendor, so it could not be \
                           checked. Nothing was sent. It is safe to retry.";
            return self.refused(Code::VendorUnreachable, message);
        };
        self.account = account;
        self.reads.push((read, answer));
        self.describe().await
    }

    fn describe_now(&self) -> Description {
        let spooled = self.spool.as_deref().map(|spool| spool as &dyn Spooled);
        let context =
            Context { account: &self.account, needs: self.needs, reads: &self.reads, spooled };
        self.vendor.describe(self.request.clone(), &context)
    }

    fn refused(&self, code: Code, message: &str) -> Description {
        Description::refused(self.request.clone(), Refusal::new(code, message))
    }
}
