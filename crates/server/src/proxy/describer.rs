//! Has a vendor's module describe a request, with look-ups where the key may have them.

use std::sync::Arc;

use onceward_core::{
    Account, Answer, Code, Description, Lineage, Needs, Refusal, Request, machine,
};
use onceward_host::now;
use onceward_vendors::{Context, Offline, Pending, Reader, Vendor};
use tokio::{runtime::Handle, task::spawn_blocking};

use super::body::Spool;
use crate::{
    node::Node,
    reads::{AccountReader, Pace},
};

#[derive(Clone)]
pub(crate) struct Describer {
    pub vendor: &'static dyn Vendor,
    pub account: Arc<Account>,
    /// As the caller sent it.
    pub request: Request,
    pub spool: Option<Arc<Spool>>,
    pub needs: Needs,
}

/// Takes a refusal for no answer. The account's secret may have been replaced since it was last
/// seen, and admission has the present one.
struct BeforeAdmission<'a>(&'a dyn Reader);

impl Reader for BeforeAdmission<'_> {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        Box::pin(async {
            self.0.read(request).await.filter(|own| !matches!(own.status, 401 | 403))
        })
    }
}

impl Describer {
    /// Before a call's first admission, its key as it was last seen says whether it may look up.
    pub(crate) async fn describe(&self, node: &Node, unchecked: Option<&Lineage>) -> Description {
        if let Some(spool) = &self.spool {
            return self.describe_spooled(spool.clone()).await;
        }
        let reader = AccountReader::new(node, self.vendor, &self.account, Pace::Unmetered);
        let from: &dyn Reader =
            if unchecked.is_some() { &BeforeAdmission(&reader) } else { &reader };
        let may_look_up = &|so_far: &Description| {
            unchecked.is_none_or(|key| machine::may_look_up(key, so_far, now()))
        };
        let context = Context { may_look_up, ..Context::new(&self.account, self.needs, from) };
        self.vendor.describe(self.request.clone(), &context).await
    }

    /// On a thread that may block. Only uploads and e-mails are this large, and need no look-up.
    async fn describe_spooled(&self, spool: Arc<Spool>) -> Description {
        let Self { vendor, account, request, needs, .. } = self.clone();
        let described = spawn_blocking(move || {
            let context =
                Context { spooled: Some(&*spool), ..Context::new(&account, needs, &Offline) };
            Handle::current().block_on(vendor.describe(request, &context))
        });
        described.await.unwrap_or_else(|_| {
            let message = "Onceward was interrupted. Nothing was sent. It is safe to retry.";
            Description::refused(
                self.request.clone(),
                Refusal::new(Code::StoreUnavailable, message),
            )
        })
    }
}
