//! System properties for the JVM, which reads neither proxy nor trust variables.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use rustls::pki_types::CertificateDer;

use super::trust::Roots;
use super::{Files, keystore};
use crate::UserProxy;
use crate::{Authority, Environment, Error};

/// Later ones override earlier ones. Every JVM reads the first.
const OPTION_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
const TRUST_STORE: &str = "javax.net.ssl.trustStore";
const TRUST_STORE_PASSWORD: &str = "javax.net.ssl.trustStorePassword";
const PROXY_HOST: &str = "https.proxyHost";
const NON_PROXY_HOSTS: &str = "http.nonProxyHosts";

type Properties = BTreeMap<String, String>;

/// Makes `listener` the JVM's proxy for HTTPS, and returns the one that it replaces.
pub(crate) fn redirect(
    environment: &mut Environment,
    authority: &Authority,
    listener: SocketAddr,
    system_roots: &[CertificateDer<'static>],
    files: &Files,
) -> Result<Option<UserProxy>, Error> {
    let users = user_properties(environment)?;
    let mut roots = trusted_roots(environment, &users)?.unwrap_or_else(|| system_roots.to_vec());
    roots.push(authority.root());
    let store = keystore::write(&roots).map_err(Error::TemporaryFiles)?;

    let mut ours = vec![
        (PROXY_HOST, listener.ip().to_string()),
        ("https.proxyPort", listener.port().to_string()),
        (TRUST_STORE, files.write("truststore.jks", store)?),
        ("javax.net.ssl.trustStoreType", "JKS".into()),
    ];
    if users.contains_key(TRUST_STORE_PASSWORD) {
        ours.push((TRUST_STORE_PASSWORD, keystore::PASSWORD.into()));
    }
    let (lifted, kept): (Vec<_>, Vec<_>) = users
        .get(NON_PROXY_HOSTS)
        .into_iter()
        .flat_map(|list| list.split('|'))
        .partition(|pattern| authority.hosts().iter().any(|host| exempts(pattern, host)));
    if !lifted.is_empty() {
        ours.push((NON_PROXY_HOSTS, kept.join("|")));
    }

    let ours: Vec<_> = ours.iter().map(|(name, value)| format!("-D{name}=\"{value}\"")).collect();
    for (index, variable) in OPTION_VARIABLES.into_iter().enumerate() {
        match environment.text(variable)? {
            Some(options) => environment.set(variable, format!("{options} {}", ours.join(" "))),
            None if index == 0 => environment.set(variable, ours.join(" ")),
            None => {}
        }
    }
    Ok(user_proxy(&users, &lifted))
}

/// `lifted` are the exceptions that the JVM no longer applies by itself.
fn user_proxy(users: &Properties, lifted: &[&str]) -> Option<UserProxy> {
    let host = users.get(PROXY_HOST).filter(|host| !host.is_empty() && !lifted.contains(&"*"))?;
    let port = users.get("https.proxyPort").map_or("443", String::as_str);
    Some(UserProxy {
        setting: PROXY_HOST,
        url: format!("http://{host}:{port}"),
        exceptions: lifted.join(",").replace('*', ""),
    })
}

/// A pattern of `http.nonProxyHosts` may have a `*` at either end.
fn exempts(pattern: &str, host: &str) -> bool {
    let text = pattern.trim_matches('*').to_ascii_lowercase();
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => host.contains(&text),
        (true, false) => host.ends_with(&text),
        (false, true) => host.starts_with(&text),
        (false, false) => host == text,
    }
}

fn user_properties(environment: &Environment) -> Result<Properties, Error> {
    let mut properties = Properties::new();
    for variable in OPTION_VARIABLES {
        for option in split_options(environment.text(variable)?.unwrap_or_default()) {
            if let Some((name, value)) = option.strip_prefix("-D").and_then(|p| p.split_once('=')) {
                properties.insert(name.into(), value.into());
            }
        }
    }
    Ok(properties)
}

/// Splits as the JVM does: at white space outside quotes, with no escapes.
fn split_options(text: &str) -> Vec<String> {
    let (mut options, mut option, mut quote) = (Vec::new(), String::new(), None);
    for character in text.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (None, _) if character.is_whitespace() => options.push(std::mem::take(&mut option)),
            (Some(opening), _) if opening == character => quote = None,
            _ => option.push(character),
        }
    }
    options.push(option);
    options
}

/// The user's trust store, or else the installed JVM's, which may hold a company's own roots.
fn trusted_roots(environment: &Environment, users: &Properties) -> Result<Option<Roots>, Error> {
    let password = users.get(TRUST_STORE_PASSWORD).map_or(keystore::PASSWORD, String::as_str);
    if let Some(path) = users.get(TRUST_STORE) {
        let failed = |source| Error::TrustStore { setting: TRUST_STORE, path: path.into(), source };
        return keystore::read(Path::new(path), password).map(Some).map_err(failed);
    }
    // The command may not be Java at all, so an unreadable installation must not stop it.
    Ok(java_home(environment).and_then(|home| {
        ["lib/security/jssecacerts", "lib/security/cacerts", "jre/lib/security/cacerts"]
            .iter()
            .find_map(|store| keystore::read(&home.join(store), password).ok())
    }))
}

fn java_home(environment: &Environment) -> Option<PathBuf> {
    if let Some(home) = environment.get("JAVA_HOME").filter(|home| !home.is_empty()) {
        return Some(home.into());
    }
    let java = std::env::split_paths(environment.get("PATH")?)
        .find_map(|folder| folder.join("java").canonicalize().ok())?;
    Some(java.parent()?.parent()?.to_owned())
}
