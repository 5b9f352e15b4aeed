//! nginx, as the plain proxy to compare with, and as the other end of TLS.

use std::{fs, net::SocketAddr, path::Path};

use anyhow::{Context, Result};

use crate::process::{MEASURED_CORE, OTHER_CORE, Running, await_listener, free_address, pinned};

#[derive(Clone, Copy)]
pub(crate) enum Hop<'a> {
    Plain,
    /// With a certificate for `localhost`, and its key.
    EndsTls(&'a Path, &'a Path),
    BeginsTls,
}

pub(crate) struct Nginx {
    _process: Running,
    pub address: SocketAddr,
}

impl Nginx {
    pub(crate) async fn start(scratch: &Path, upstream: SocketAddr, hop: Hop<'_>) -> Result<Self> {
        let (address, folder) = (free_address()?, tempfile::tempdir_in(scratch)?.keep());
        let (path, kinds) =
            (folder.display(), ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]);
        let temporary = kinds.map(|kind| format!("{kind}_temp_path {path}/{kind};")).join(" ");
        let (core, scheme, tls) = match hop {
            Hop::Plain => (MEASURED_CORE, "http", String::new()),
            Hop::BeginsTls => (OTHER_CORE, "https", String::new()),
            Hop::EndsTls(certificate, key) => {
                let (certificate, key) = (certificate.display(), key.display());
                (
                    OTHER_CORE,
                    "http",
                    format!("ssl; ssl_certificate {certificate}; ssl_certificate_key {key}"),
                )
            }
        };
        let config = format!(
            "daemon off; worker_processes 1; pid {path}/nginx.pid; events {{ worker_connections 4096; }}
             http {{
               access_log {path}/access.log combined buffer=64k; keepalive_requests 100000000; {temporary}
               upstream next {{ server {upstream}; keepalive 256; keepalive_requests 100000000; }}
               server {{
                 listen {address} backlog=4096 {tls};
                 location / {{ proxy_pass {scheme}://next; proxy_http_version 1.1; proxy_set_header Connection \"\"; }}
               }}
             }}"
        );
        fs::write(folder.join("nginx.conf"), config)?;
        let mut command = pinned(core, "/usr/sbin/nginx");
        let process =
            Running(command.args(["-e", "stderr", "-c"]).arg(folder.join("nginx.conf")).spawn()?);
        await_listener(address).await.context("install Debian's nginx-light")?;
        Ok(Self { _process: process, address })
    }
}
