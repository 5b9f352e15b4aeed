//! `onceward scan`.

use std::{
    fs::File,
    io::{self, BufWriter},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use clap::Args;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use onceward_core::{Span, Time};
use onceward_host::explain;
use onceward_scan::{
    History, Report, Since,
    api::Api,
    export::{self, DateOrder, DecimalMark},
    render,
};
use onceward_server::{HttpClient, checks, outbound_client};
use onceward_vendors::{
    Vendor,
    stripe::{Stripe, organisation},
};

use crate::{output::note, secrets::SecretSource, settings::Settings};

const MOST_PAGE_BYTES: usize = 32 << 20;

#[derive(Args)]
pub(crate) struct Scan {
    /// A payments export from Stripe's Dashboard [default: read Stripe's API]
    #[arg(conflicts_with_all = ["base_url", "secret_env", "secret_file", "stripe_context"])]
    file: Option<PathBuf>,
    /// Start at a date, as 2026-01-31, or this long ago, as 90d [default: 365d; all of a file]
    #[arg(long, value_name = "WHEN")]
    since: Option<Since>,
    /// Also write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write every likely and probable duplicate as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    secret: SecretSource,
    /// The account to scan, if the secret is an organisation's
    #[arg(long, value_name = "acct_…")]
    stripe_context: Option<String>,
    /// Where Stripe's API is. Plain HTTP is for loopback only
    #[arg(long, value_parser = checks::base_url, value_name = "URL")]
    base_url: Option<String>,
    /// How the file writes 03/04/2026, if it does not show: dmy or mdy
    #[arg(long, requires = "file", value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The file's decimal mark, if it does not show: point or comma
    #[arg(long, requires = "file", value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    /// Has no effect: a payment with a rounded value is always left uncompared
    #[arg(long = "skip-mangled", hide = true)]
    _skip_mangled: bool,
}

impl Scan {
    pub(crate) async fn run(self, settings: &Settings) -> Result<ExitCode> {
        self.check_outputs()?;
        let now = Time::from(jiff::Timestamp::now());
        let history = match &self.file {
            Some(path) => self.read_file(path, now).with_context(|| path.display().to_string())?,
            None => self.read_api(now).await?,
        };
        let report = Report::of(&history);
        let saved = [
            save(self.html.as_deref(), |file| render::html(&report, file)),
            save(self.csv.as_deref(), |file| render::csv(&report, file)),
        ];
        // The report is shown even if a file could not be written, since reading the history again
        // is slow.
        let shown = settings.show(&report, render::text);
        saved.into_iter().chain([shown]).collect::<Result<()>>().map(|()| ExitCode::SUCCESS)
    }

    fn check_outputs(&self) -> Result<()> {
        let paths = [&self.file, &self.html, &self.csv].into_iter().flatten();
        let real: Vec<PathBuf> =
            paths.map(|own| own.canonicalize().unwrap_or(own.clone())).collect();
        match real.iter().find(|own| real.iter().filter(|other| other == own).count() > 1) {
            Some(path) => bail!("{} would be overwritten; name another file", path.display()),
            None => Ok(()),
        }
    }

    fn read_file(&self, path: &Path, now: Time) -> Result<History> {
        let Self { date_order, decimal_mark, .. } = *self;
        let since = self.since.map(|since| since.time(now));
        let options = export::Options { since, decimal_mark, date_order };
        Ok(export::read(File::open(path)?, options)?)
    }

    async fn read_api(&self, now: Time) -> Result<History> {
        let secret = self.secret.read().context("there is no FILE to scan, and no Stripe key")?;
        let context = self.stripe_context.as_deref();
        organisation::check_context(&secret, context)?;
        let client = outbound_client()?;
        let api = Api {
            base_url: self.base_url.as_deref().unwrap_or(Stripe.default_base_url()),
            secret: &secret,
            send: async |request| send(&client, context, request).await,
        };
        Ok(api.read(self.since.unwrap_or(Since::Ago(Span::days(365))).time(now), now).await?)
    }
}

async fn send(
    client: &HttpClient,
    context: Option<&str>,
    mut request: Request<()>,
) -> Result<Response<Bytes>, String> {
    if let Some(context) = context {
        request
            .headers_mut()
            .insert("stripe-context", context.parse().map_err(|error| explain(&error))?);
    }
    let answer = client.request(request.map(|()| Full::default())).await;
    let (head, body) = answer.map_err(|error| explain(&error))?.into_parts();
    let body = Limited::new(body, MOST_PAGE_BYTES).collect().await;
    Ok(Response::from_parts(head, body.map_err(|error| explain(&*error))?.to_bytes()))
}

fn save(path: Option<&Path>, write: impl FnOnce(BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let written = File::create(path).map(BufWriter::new).and_then(write);
    written.with_context(|| format!("{} could not be written", path.display()))?;
    note(format_args!("Wrote {}", path.display()));
    Ok(())
}
