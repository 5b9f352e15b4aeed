//! The names under which a browser may open the dashboard.
//!
//! Any site can point a name of its own at this listener, and its pages would then share an
//! origin with the dashboard.

use std::net::IpAddr;

use http::{HeaderMap, header::HOST, uri::Authority};

#[derive(Debug)]
pub(crate) struct Hosts {
    listener: IpAddr,
    names: Vec<String>,
}

/// Without its port, which tunnels and containers change.
fn name_in(authority: &str) -> Option<String> {
    let authority: Authority = authority.trim().parse().ok()?;
    Some(authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase())
}

impl Hosts {
    pub(crate) fn new(listener: IpAddr, further: &[String]) -> Self {
        Self { listener, names: further.iter().filter_map(|name| name_in(name)).collect() }
    }

    /// The error is advice for the operator.
    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let name =
            headers.get(HOST).and_then(|host| name_in(host.to_str().ok()?)).unwrap_or_default();
        let is_own = |address: IpAddr| {
            address.is_loopback() || address == self.listener || self.listener.is_unspecified()
        };
        if name == "localhost" || name.parse().is_ok_and(is_own) || self.names.contains(&name) {
            Ok(())
        } else {
            Err(
                "the dashboard is not served under this host name; add the name to `onceward serve --admin-host`",
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_the_listener_and_the_named_hosts_pass() {
        let table = [
            ("192.0.2.1", "localhost:7481", true),
            ("192.0.2.1", "127.0.0.1:9000", true),
            ("192.0.2.1", "[::1]:7481", true),
            ("192.0.2.1", "192.0.2.1:7481", true),
            ("192.0.2.1", "OPS.example.com.", true),
            ("192.0.2.1", "192.0.2.2", false),
            ("0.0.0.0", "192.0.2.2", true),
            ("0.0.0.0", "other.example.com", false),
            ("0.0.0.0", "localhost.example.com", false),
            ("0.0.0.0", "127.0.0.1.example.com", false),
            ("0.0.0.0", "", false),
        ];
        for (listener, host, passes) in table {
            let hosts = Hosts::new(listener.parse().unwrap(), &["Ops.Example.com:443".into()]);
            let headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
            assert_eq!(hosts.check(&headers).is_ok(), passes, "{host} on {listener}");
        }
    }
}
