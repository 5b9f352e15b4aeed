//! MCP on the proxy's listener. A read or a write becomes a call like any other.

use std::sync::{Arc, Mutex};

use http::{HeaderValue, header::HOST, request::Parts};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use onceward_core::{Code, Digest, Lineage, Refusal, Request};
use onceward_vendors::{Draft, Pending, Vendor};
use rmcp::{
    model::{CallToolRequestParams, JsonObject},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    advice::{Heard, refused},
    catalogue,
    tools::{Method, Name, Read, Search, Told, Toolbox, Tools, Write},
};
use crate::{
    admin,
    node::{Node, lock},
    proxy::{self, Outflow, RUN_ID, Visitor},
};

pub(crate) const PATH: &str = "/mcp";
/// More would fill a model's context. A write's answer is never cut, since it cannot be asked for again.
const MOST_READ_BYTES: usize = 256 << 10;

/// One HTTP request of an agent's.
struct Visit {
    node: Arc<Node>,
    visitor: Visitor,
    head: Parts,
    /// The call's answer counts as seen only when the agent's connection takes it.
    taken: Mutex<Option<oneshot::Sender<()>>>,
}

pub(crate) async fn answer(
    node: &Arc<Node>,
    visitor: Visitor,
    request: http::Request<Incoming>,
) -> http::Response<Outflow> {
    let (head, body) = request.into_parts();
    let message = match visitor.read_message(node, &head, body).await {
        Ok(message) => message,
        Err(response) => return response,
    };
    let request = http::Request::from_parts(head.clone(), Full::new(message));
    let visit = Arc::new(Visit { node: node.clone(), visitor, head, taken: Mutex::default() });
    // Checking hosts guards a server that needs no key against a web page. This one needs a key.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let toolbox = visit.clone();
    let tools = move || Ok(Tools(toolbox.clone()));
    let service =
        StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config);
    let (head, body) = service.handle(request).await.into_parts();
    let Ok(body) = body.collect().await;
    let taken = lock(&visit.taken).take();
    http::Response::from_parts(head, Outflow::new(body.to_bytes(), taken, &node.room))
}

impl Toolbox for Visit {
    fn run(&self, tool: Name, request: CallToolRequestParams) -> Pending<'_, Told> {
        let arguments = request.arguments.unwrap_or_default();
        Box::pin(async move {
            match tool {
                Name::FindOperations => {
                    let Search { query } = parse(arguments)?;
                    Ok(catalogue::find(self.vendor(), &*self.lineage().await?, &query).to_string())
                }
                Name::Budget => self.budget().await,
                Name::Read => {
                    let Read { path, params, connected_account } = parse(arguments)?;
                    self.call(Draft { method: "GET", path, params, connected_account }).await
                }
                Name::Write => {
                    let Write { path, method, params, connected_account } = parse(arguments)?;
                    let method = match method {
                        Method::Post => "POST",
                        Method::Patch => "PATCH",
                        Method::Delete => "DELETE",
                    };
                    self.call(Draft { method, path, params, connected_account }).await
                }
            }
        })
    }
}

impl Visit {
    fn vendor(&self) -> &'static dyn Vendor {
        self.visitor.vendor
    }

    fn credential(&self) -> Digest {
        self.visitor.credential
    }

    /// Read afresh, since no admission follows to find that the key has changed.
    async fn lineage(&self) -> Result<Arc<Lineage>, String> {
        self.node.forget(self.credential());
        let bearer = self.node.bearer(self.credential()).await;
        bearer.map_err(|error| Refusal::from(&error)).and_then(|own| own.live()).map_err(refused)
    }

    async fn budget(&self) -> Told {
        let lineage = self.lineage().await?;
        let (name, ends_at) =
            (lineage.key.name.clone(), lineage.keys().filter_map(|key| key.expires_at).min());
        let approval: Vec<_> =
            lineage.keys().flat_map(|key| key.policy.approval_above.clone()).collect();
        let spend = admin::caps_over(&self.node, lineage)
            .await
            .map_err(|error| refused((&error).into()))?;
        let caps = spend.into_iter().filter_map(|row| {
            let cap = row.cap?.to_string();
            Some(json!({"cap": cap, "left": row.left, "currency": row.currency, "resets_at": row.resets_at}))
        });
        Ok(
            json!({"key": name, "expires_at": ends_at, "caps": caps.collect::<Vec<_>>(), "approval_above": approval}).to_string(),
        )
    }

    async fn call(&self, draft: Draft) -> Told {
        let is_read = draft.method == "GET";
        let request =
            self.vendor().compose(draft).and_then(|own| self.as_sent(own)).map_err(refused)?;
        let (id, reply) = proxy::call(&self.node, Some(self.credential()), request).await;
        let (status, body) = (reply.answer.status, &*reply.answer.body);
        if is_read && body.len() > MOST_READ_BYTES {
            let message = format!(
                "The answer has over {MOST_READ_BYTES} bytes. Ask for fewer objects, with a lower limit."
            );
            return Err(refused(Refusal::new(Code::RequestTooLarge, message)));
        }
        let (verdict, request_id) = (Some(reply.verdict), Some(id.to_string()));
        let told = Heard { status, body, code: reply.code, verdict, request_id }.told();
        *lock(&self.taken) = reply.taken;
        told
    }

    /// As if the agent had sent it on this connection.
    fn as_sent(&self, request: Request) -> Result<http::Request<proxy::Inflow>, Refusal> {
        let mut builder =
            http::Request::builder().method(request.method.as_str()).uri(&request.target);
        for (name, value) in request.headers.iter() {
            builder = builder.header(name, value);
        }
        for name in [HOST.as_str(), RUN_ID] {
            if let Some(value) = self.head.headers.get(name) {
                builder = builder.header(name, value);
            }
        }
        builder =
            builder.header(http::header::USER_AGENT, HeaderValue::from_static("onceward-mcp"));
        let mut sent = builder.body(Either::Right(Full::new(request.body))).map_err(|_| {
            Refusal::new(
                Code::MalformedRequest,
                "The path or the account is too long, or has a character that must be escaped.",
            )
        })?;
        *sent.extensions_mut() = self.head.extensions.clone();
        Ok(sent)
    }
}

/// A model can correct its arguments, so this is the tool's error and not the protocol's.
fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T, String> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        refused(Refusal::new(
            Code::MalformedRequest,
            format!("The arguments do not fit the tool: {error}."),
        ))
    })
}
