use std::io;
use std::path::PathBuf;

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a redirect could not be set up, or its command could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a certificate authority needs at least one vendor host")]
    NoHosts,
    #[error("{0:?} is not a host name; give one such as api.example.com, with no scheme or port")]
    InvalidHost(String),
    #[error("cannot make a certificate")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS")]
    Tls(#[from] rustls::Error),
    #[error("cannot encode or decode the stored certificate authority")]
    StoredAuthority(#[from] postcard::Error),
    #[error("cannot read certificates from {path}, which {setting} names; correct or unset it")]
    TrustStore { setting: &'static str, path: PathBuf, source: BoxError },
    // The value is left out because a proxy's URL may hold a password.
    #[error("{0} does not name an http, https, socks5 or socks5h proxy; correct or unset it")]
    Proxy(&'static str),
    #[error("no tunnel through the proxy at {host}")]
    Tunnel { host: String, source: BoxError },
    #[error("{0} is not valid UTF-8; correct or unset it")]
    NotUnicode(&'static str),
    #[error("cannot write temporary files; set TMPDIR to a writable folder")]
    TemporaryFiles(#[source] io::Error),
    #[error("runtimes cannot be given the path {0}; set TMPDIR to one without \", \\ or :")]
    TemporaryPath(PathBuf),
    #[error("cannot listen on 127.0.0.1")]
    Listen(#[source] io::Error),
    #[error("cannot catch signals")]
    Signals(#[source] io::Error),
    #[error("cannot run {program}")]
    Run { program: PathBuf, source: io::Error },
}
