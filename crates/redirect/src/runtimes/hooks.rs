//! Start-up scripts for the Python, Node, Ruby and PHP clients that ignore proxy or trust variables.

use std::net::SocketAddr;

use super::Files;
use crate::{Environment, Error};

const PHP_FOLDERS: &str = "PHP_INI_SCAN_DIR";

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
    put_first(environment, "PYTHONPATH", &files.path, ':')?;

    // First, so that a preload of the user's that calls a vendor is redirected too.
    let preload = files.write("preload.cjs", include_str!("../../hooks/preload.cjs"))?;
    put_first(environment, "NODE_OPTIONS", &format!("--require \"{preload}\""), ' ')?;

    // The same settings, one on each line, for hooks that cannot count on a JSON parser.
    let bundle = environment.text("SSL_CERT_FILE")?.unwrap_or_default();
    let (address, port) = (listener.ip(), listener.port());
    files.write("redirect.txt", format!("{address}\n{port}\n{bundle}\n{}\n", hosts.join("\n")))?;

    // By name, since `RUBYOPT` cannot quote a path with a space.
    files.write("onceward_redirect.rb", include_str!("../../hooks/onceward_redirect.rb"))?;
    put_first(environment, "RUBYLIB", &files.path, ':')?;
    put_first(environment, "RUBYOPT", "-ronceward_redirect", ' ')?;

    let prepend = files.write("prepend.php", include_str!("../../hooks/prepend.php"))?;
    files.write("onceward.ini", format!("auto_prepend_file=\"{prepend}\"\n"))?;
    // Last, so that it stands. An empty entry is PHP's own folder, and an empty variable is no folder.
    let folders = match (environment.get(PHP_FOLDERS), environment.text(PHP_FOLDERS)?) {
        (Some(_), None) => files.path.clone(),
        (_, users) => format!("{}:{}", users.unwrap_or_default(), files.path),
    };
    environment.set(PHP_FOLDERS, folders);
    Ok(())
}

fn put_first(
    environment: &mut Environment,
    list: &'static str,
    entry: &str,
    separator: char,
) -> Result<(), Error> {
    let users = environment.text(list)?.map(|users| format!("{separator}{users}"));
    environment.set(list, format!("{entry}{}", users.unwrap_or_default()));
    Ok(())
}
