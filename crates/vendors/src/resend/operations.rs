//! The endpoints that a scoped key can reach. Every other path is refused.

use crate::route::{Route, route};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Email,
    Batch,
    /// A draft, unless it says `send`.
    NewBroadcast,
    Broadcast,
    /// About one e-mail.
    ById,
    /// About anyone's mail.
    Anyone,
    /// About nobody.
    Setting,
}

pub(super) const SEND_BROADCAST: &str = "broadcasts.send";
const MAIL: Option<&str> = Some("reaches the team's mail, reset links included");

#[rustfmt::skip]
pub(super) const TABLE: &[Route<Class>] = &[
    route("POST /emails",             "emails.send",       Class::Email,        None),
    route("POST /emails/batch",       "batch.send",        Class::Batch,        None),
    route("GET /emails",              "emails.list",       Class::Anyone,       MAIL),
    route("GET /emails/{}",           "emails.get",        Class::ById,         MAIL),
    route("PATCH /emails/{}",         "emails.update",     Class::ById,         MAIL),
    route("POST /emails/{}/cancel",   "emails.cancel",     Class::ById,         MAIL),
    route("POST /broadcasts",         "broadcasts.create", Class::NewBroadcast, None),
    route("POST /broadcasts/{}/send", SEND_BROADCAST,      Class::Broadcast,    None),
    route("GET /broadcasts",          "broadcasts.list",   Class::Anyone,       None),
    route("GET /broadcasts/{}",       "broadcasts.get",    Class::Anyone,       None),
    route("GET /domains",             "domains.list",      Class::Setting,      None),
    route("GET /domains/{}",          "domains.get",       Class::Setting,      None),
];
