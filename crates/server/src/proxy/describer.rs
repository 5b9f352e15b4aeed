//! Has a vendor's module describe a request, and makes the look-ups that it asks for.

use std::sync::Arc;

use onceward_core::{
    Account, Answer, Code, Description, Effect, Lineage, Needs, Refusal, Request, machine,
};
use onceward_host::now;
use onceward_vendors::{Context, Reader, Spooled, Vendor};

use super::body::Spool;
use crate::{
    node::Node,
    reads::{AccountReader, Pace},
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
}

impl Describer {
    /// Before a call's first admission, its key as it was last seen says whether it may look up.
    pub(crate) async fn describe(&self, node: &Node, unchecked: Option<&Lineage>) -> Description {
        let (reader, mut reads) =
            (AccountReader::new(node, self.vendor, &self.account, Pace::Unmetered), Vec::new());
        loop {
            let description = self.describe_with(&reads).await;
            let Effect::NeedsRead(read) = &description.effect else { return description };
            if unchecked.is_some_and(|key| !machine::may_look_up(key, &description, now())) {
                return description;
            } else if reads.len() >= MOST_READS {
                return self.refused(
                    Code::RequestTooLarge,
                    "This call names too many objects to look up. Split it.",
                );
            }
            let Some(answer) = reader.read(read.clone()).await else { return description };
            // The secret may have been replaced since it was last seen. Admission has the present one.
            if unchecked.is_some() && matches!(answer.status, 401 | 403) {
                return description;
            }
            reads.push((read.clone(), answer));
        }
    }

    async fn describe_with(&self, reads: &[(Request, Answer)]) -> Description {
        if self.spool.is_none() {
            return self.describe_now(reads);
        }
        let own = self.clone();
        tokio::task::spawn_blocking(move || own.describe_now(&[])).await.unwrap_or_else(|_| {
            self.refused(
                Code::StoreUnavailable,
                "Onceward was interrupted. Nothing was sent. It is safe to retry.",
            )
        })
    }

    fn describe_now(&self, reads: &[(Request, Answer)]) -> Description {
        let spooled = self.spool.as_deref().map(|spool| spool as &dyn Spooled);
        let context = Context { account: &self.account, needs: self.needs, reads, spooled };
        self.vendor.describe(self.request.clone(), &context)
    }

    fn refused(&self, code: Code, message: &str) -> Description {
        Description::refused(self.request.clone(), Refusal::new(code, message))
    }
}
