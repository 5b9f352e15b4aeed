//! The proxy variables that Go, Python and curl read.

use std::net::SocketAddr;

use crate::{Environment, Error, UserProxy};

// Lower case first, which wins in Python and curl.
const HTTPS_PROXY: [&str; 2] = ["https_proxy", "HTTPS_PROXY"];
const NO_PROXY: [&str; 2] = ["no_proxy", "NO_PROXY"];
const OTHER_PROXIES: [&str; 4] = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];

/// Makes `listener` the proxy for HTTPS, and returns the one that it replaces.
pub(crate) fn replace(
    environment: &mut Environment,
    hosts: &[String],
    listener: SocketAddr,
) -> Result<Option<UserProxy>, Error> {
    let exceptions = environment.first(&NO_PROXY)?.map_or("", |(_, list)| list).to_owned();
    if entries(&exceptions).any(|entry| entry == "*") {
        // The `*` has to go, and that must not switch on the proxies that it had switched off.
        HTTPS_PROXY.iter().chain(&OTHER_PROXIES).for_each(|name| environment.remove(name));
    }
    let replaced = UserProxy::named_by(environment)?;

    for name in HTTPS_PROXY {
        environment.set(name, format!("http://{listener}"));
    }
    for name in NO_PROXY {
        if let Some(list) = environment.text(name)? {
            let kept: Vec<_> = entries(list)
                .filter(|entry| !hosts.iter().any(|host| may_exempt(entry, host)))
                .collect();
            environment.set(name, kept.join(","));
        }
    }
    Ok(replaced)
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// Whether any client might take `entry` to cover `host`. Some match a bare suffix.
fn may_exempt(entry: &str, host: &str) -> bool {
    let entry = entry.split_once("://").map_or(entry, |(_, rest)| rest);
    let name = match entry.split_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => entry,
    };
    host.ends_with(&name.trim_matches(['*', '.']).to_ascii_lowercase())
}
