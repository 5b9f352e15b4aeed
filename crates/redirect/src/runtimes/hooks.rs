//! Start-up scripts for the Python and Node clients that ignore proxy or trust variables.

use std::net::SocketAddr;

use super::Files;
use crate::{Environment, Error};

pub(crate) fn install(
    environment: &mut Environment,
    hosts: &[String],
    listener: SocketAddr,
    files: &Files,
) -> Result<(), Error> {
    let settings = serde_json::json!({
        "hosts": hosts,
        "address": listener.ip(),
        "port": listener.port(),
        "ca_bundle": environment.text("SSL_CERT_FILE")?,
    });
    files.write("redirect.json", settings.to_string())?;

    files.write("sitecustomize.py", include_str!("../../hooks/sitecustomize.py"))?;
    let python_path = match environment.text("PYTHONPATH")? {
        Some(users) => format!("{}:{users}", files.path),
        None => files.path.clone(),
    };
    environment.set("PYTHONPATH", python_path);

    // First, so that a preload of the user's that calls a vendor is redirected too.
    let preload = files.write("preload.cjs", include_str!("../../hooks/preload.cjs"))?;
    let users = environment.text("NODE_OPTIONS")?.unwrap_or_default();
    environment.set("NODE_OPTIONS", format!("--require \"{preload}\" {users}").trim_end());
    Ok(())
}
