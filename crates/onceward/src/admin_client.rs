//! The command line's way to the admin API.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http::{Method, Request, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use onceward_core::Secret;
use onceward_server::{HttpClient, api::ErrorBody, http_client, is_loopback};
use onceward_store::Folder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::time::timeout;

use crate::{
    output::Unwritten,
    secrets,
    settings::{ADMIN_TOKEN, Settings},
};

const DEFAULT_URL: &str = "http://127.0.0.1:7481";
const CARD_FILE: &str = "server.json";
const ANSWER_WITHIN: Duration = Duration::from_secs(120);

/// The address and token that a running server writes to its data folder, so that commands can find
/// it. The token works only until that process ends.
#[derive(Serialize, Deserialize)]
pub(crate) struct CallingCard {
    pub admin_url: String,
    pub token: Secret,
}

impl CallingCard {
    pub(crate) fn leave(&self, folder: &Folder) -> Result<()> {
        Ok(folder.write(CARD_FILE, &serde_json::to_string(self)?)?)
    }

    fn find(folder: &Folder) -> Option<Self> {
        serde_json::from_str(&folder.read(CARD_FILE).ok()??).ok()
    }
}

pub(crate) struct AdminClient {
    client: HttpClient,
    url: String,
    token: Secret,
}

/// A name as one segment of a path.
pub(crate) fn segment(name: &str) -> impl std::fmt::Display {
    // These stay as they are, since the record of admin actions shows the path.
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
    utf8_percent_encode(name, ESCAPED)
}

impl AdminClient {
    pub(crate) fn new(url: &str, token: Secret) -> Result<Self> {
        let url = url.trim_end_matches('/').to_owned();
        let parsed = url.parse::<Uri>().ok().filter(|url| url.scheme().is_some());
        let parsed =
            parsed.with_context(|| format!("the admin URL must be of the form {DEFAULT_URL}"))?;
        if parsed.scheme_str() != Some("https") && !is_loopback(&parsed) {
            bail!(
                "the admin token would cross the network in the clear; use https://, or an SSH tunnel"
            );
        }
        Ok(Self { client: http_client()?, url, token })
    }

    pub(crate) fn find(settings: &Settings) -> Result<Self> {
        let card = settings.folder().ok().as_ref().and_then(CallingCard::find);
        let listening = secrets::from_env("ONCEWARD_ADMIN_LISTEN")
            .filter(|_| card.is_none())
            .map(|address| format!("http://{}", address.expose().replace("0.0.0.0", "127.0.0.1")));
        let url = settings
            .admin_url
            .clone()
            .or(listening)
            .or(card.as_ref().map(|card| card.admin_url.clone()));
        let url = url.unwrap_or_else(|| DEFAULT_URL.to_owned());
        let local_token =
            card.filter(|card| card.admin_url == url.trim_end_matches('/')).map(|card| card.token);
        let token = settings.admin_token()?.or(local_token).with_context(|| {
            format!("no server was found. Start one with `onceward serve`, give its --data-dir, or set --admin-url and {ADMIN_TOKEN}")
        })?;
        Self::new(&url, token)
    }

    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> Result<T> {
        self.call(
            Method::GET,
            &format!("{path}?{}", serde_urlencoded::to_string(query)?),
            Bytes::new(),
        )
        .await
    }

    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        self.call(Method::POST, path, serde_json::to_vec(body)?.into()).await
    }

    pub(crate) async fn patch<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        self.call(Method::PATCH, path, serde_json::to_vec(body)?.into()).await
    }

    pub(crate) async fn put<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        self.call(Method::PUT, path, serde_json::to_vec(body)?.into()).await
    }

    pub(crate) async fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::DELETE, path, Bytes::new()).await
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// Copies an answer to standard output as it comes.
    pub(crate) async fn download(&self, path: &str, query: &impl Serialize) -> Result<()> {
        let path = format!("{path}?{}", serde_urlencoded::to_string(query)?);
        let mut body = self.open(Method::GET, &path, Bytes::new()).await?;
        let cut_short = "the download was cut short, so the file is not whole";
        while let Some(frame) = timeout(ANSWER_WITHIN, body.frame()).await.context(cut_short)? {
            let data = frame.context(cut_short)?.into_data().unwrap_or_default();
            io::stdout().write_all(&data).map_err(Unwritten::from)?;
        }
        Ok(())
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Bytes,
    ) -> Result<T> {
        let body = self.whole(self.open(method, path, body).await?).await?;
        serde_json::from_slice(&body)
            .with_context(|| format!("{} did not answer as Onceward's admin API", self.url))
    }

    /// Returns the body of a successful answer, and makes any other answer an error.
    async fn open(&self, method: Method, path: &str, body: Bytes) -> Result<Incoming> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}/api/v1{path}", self.url))
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token.expose()))
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(body))?;
        let (head, body) = self.in_time(self.client.request(request)).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let foreign =
            || format!("{} answered {}, and not as Onceward's admin API", self.url, head.status);
        let ErrorBody { error } =
            serde_json::from_slice(&self.whole(body).await?).ok().with_context(foreign)?;
        Err(anyhow!(error.message))
    }

    async fn whole(&self, body: Incoming) -> Result<Bytes> {
        Ok(self.in_time(body.collect()).await?.to_bytes())
    }

    async fn in_time<T>(
        &self,
        step: impl Future<Output = Result<T, impl Into<anyhow::Error>>>,
    ) -> Result<T> {
        let done = timeout(ANSWER_WITHIN, step)
            .await
            .map_or_else(|late| Err(late.into()), |done| done.map_err(Into::into));
        done.with_context(|| format!("{} did not answer; is `onceward serve` running?", self.url))
    }
}
