//! The endpoints that a scoped key can reach. Every other path, and spelling, is refused.

use crate::route::{Route, route};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Message,
    Call,
    Verification,
    /// About the number in `To`, or else about anyone.
    ByRecipient,
    /// About one message or call.
    ById,
    /// About a verification, named by its SID or its number.
    ByNumber,
    /// About nobody.
    Setting,
}

const HISTORY: Option<&str> = Some("reaches the account's history, one-time codes included");
const SCRIPT: Option<&str> = Some("gives a call a script, which can start further paid actions");
const APPROVES: Option<&str> = Some("can approve a verification without its code");
const ACCOUNT: Option<&str> = Some("shows the account's own details");

#[rustfmt::skip]
pub(super) const TABLE: &[Route<Class>] = &[
    route("POST /2010-04-01/Accounts/{}/Messages.json",      "messages.create",            Class::Message,      None),
    route("GET /2010-04-01/Accounts/{}/Messages.json",       "messages.list",              Class::ByRecipient,  HISTORY),
    route("GET /2010-04-01/Accounts/{}/Messages/{}.json",    "messages.fetch",             Class::ById,         HISTORY),
    route("POST /2010-04-01/Accounts/{}/Messages/{}.json",   "messages.update",            Class::ById,         HISTORY),
    route("DELETE /2010-04-01/Accounts/{}/Messages/{}.json", "messages.delete",            Class::ById,         HISTORY),
    route("POST /2010-04-01/Accounts/{}/Calls.json",         "calls.create",               Class::Call,         SCRIPT),
    route("GET /2010-04-01/Accounts/{}/Calls.json",          "calls.list",                 Class::ByRecipient,  HISTORY),
    route("GET /2010-04-01/Accounts/{}/Calls/{}.json",       "calls.fetch",                Class::ById,         HISTORY),
    route("POST /2010-04-01/Accounts/{}/Calls/{}.json",      "calls.update",               Class::ById,         SCRIPT),
    route("GET /2010-04-01/Accounts/{}.json",                "accounts.fetch",             Class::Setting,      ACCOUNT),
    route("GET /v2/Services",                                "services.list",              Class::Setting,      None),
    route("GET /v2/Services/{}",                             "services.fetch",             Class::Setting,      None),
    route("POST /v2/Services/{}/Verifications",              "verifications.create",       Class::Verification, None),
    route("GET /v2/Services/{}/Verifications/{}",            "verifications.fetch",        Class::ByNumber,     HISTORY),
    route("POST /v2/Services/{}/Verifications/{}",           "verifications.update",       Class::ByNumber,     APPROVES),
    route("POST /v2/Services/{}/VerificationCheck",          "verification_checks.create", Class::ByRecipient,  None),
];
