//! MCP on standard input and output. It holds only a scoped key, and the proxy runs each tool.

use std::sync::Arc;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http_body_util::{BodyExt, Full};
use onceward_core::{Code, Refusal, Secret};
use onceward_host::explain;
use onceward_redirect::BoxError;
use onceward_vendors::Pending;
use rmcp::{ServiceExt, model::CallToolRequestParams};
use serde_json::{Value, json};

use super::{
    PATH,
    advice::{Heard, refused},
    tools::{Name, Told, Toolbox, Tools},
};
use crate::{HttpClient, http_client, proxy::RUN_ID};

struct Remote {
    client: HttpClient,
    url: String,
    key: Secret,
    run_id: Option<String>,
}

/// Returns when the agent closes the input.
pub async fn serve_stdio(
    proxy_url: &str,
    key: Secret,
    run_id: Option<String>,
) -> Result<(), BoxError> {
    let remote = Remote { client: http_client()?, url: format!("{proxy_url}{PATH}"), key, run_id };
    let running = Tools(Arc::new(remote)).serve((tokio::io::stdin(), tokio::io::stdout())).await?;
    running.waiting().await?;
    Ok(())
}

impl Toolbox for Remote {
    fn run(&self, _: Name, request: CallToolRequestParams) -> Pending<'_, Told> {
        Box::pin(self.pass_on(request))
    }
}

impl Remote {
    async fn pass_on(&self, request: CallToolRequestParams) -> Told {
        let failed = |code, error: &(dyn std::error::Error + 'static)| {
            let message = format!(
                "No answer from {}. Is `onceward serve` running? ({})",
                self.url,
                explain(error)
            );
            refused(Refusal::new(code, message))
        };
        let params =
            json!({"name": request.name, "arguments": request.arguments.unwrap_or_default()});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let mut builder = http::Request::post(&self.url)
            .header(AUTHORIZATION, format!("Bearer {}", self.key.expose()))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream");
        if let Some(run_id) = &self.run_id {
            builder = builder.header(RUN_ID, run_id);
        }
        let request = builder.body(Full::from(message.to_string()));
        let request = request.map_err(|error| failed(Code::MalformedRequest, &error))?;
        let response = self.client.request(request).await.map_err(|error| {
            failed(
                if error.is_connect() { Code::VendorUnreachable } else { Code::OutcomeUnknown },
                &error,
            )
        })?;
        let status = response.status();
        let body = response
            .collect()
            .await
            .map_err(|error| failed(Code::OutcomeUnknown, &error))?
            .to_bytes();
        let mut answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_error = answer.pointer("/result/isError") == Some(&Value::Bool(true));
        match answer.pointer_mut("/result/content/0/text").map(Value::take) {
            Some(Value::String(told)) if is_error => Err(told),
            Some(Value::String(told)) => Ok(told),
            // Whatever else answers with a success has not done what was asked.
            _ => {
                let status = if status.is_success() { 502 } else { status.as_u16() };
                Heard { status, body: &body, ..Heard::default() }.told()
            }
        }
    }
}
