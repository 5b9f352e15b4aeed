//! The routes that need a token or a session.

use http::Method;

use super::{
    accounts, actions, alerts, authority, calls, explain, export, keys, openapi::Routes, reports,
    reviews, sessions, spend, status, stops, tokens,
};

pub(super) fn guarded() -> Routes {
    Routes::new()
        .add(Method::GET, "/status", status, "Show the status")
        .add(Method::GET, "/overview", reviews::overview, "Show what needs attention")
        .add(Method::GET, "/authority", authority, "Show the root certificate")
        .add(Method::GET, "/accounts", accounts::list, "List accounts")
        .add(Method::POST, "/accounts", accounts::create, "Add an account")
        .add(
            Method::PATCH,
            "/accounts/{account}",
            accounts::change,
            "Change the caps of an account",
        )
        .add(Method::POST, "/accounts/{account}/secret", accounts::set_secret, "Replace a secret")
        .add(Method::GET, "/keys", keys::list, "List keys")
        .add(Method::POST, "/keys", keys::create, "Create a key")
        .add(Method::GET, "/keys/{key}", keys::show, "Show a key")
        .add(Method::PATCH, "/keys/{key}", keys::change, "Change a key")
        .add(Method::POST, "/keys/{key}/revoke", keys::revoke, "Revoke a key")
        .add(Method::POST, "/keys/{key}/rotate", keys::rotate, "Rotate a key")
        .add(Method::POST, "/stop", stops::stop, "Stop traffic")
        .add(Method::POST, "/resume", stops::resume, "Resume traffic")
        .add(Method::POST, "/explain", explain::explain, "Explain a request")
        .add(Method::GET, "/spend", spend::list, "List spend against caps")
        .add(Method::GET, "/reports/spend", reports::spend, "Report spend")
        .add(Method::GET, "/reports/duplicates", reports::duplicates, "Report duplicates")
        .add(Method::GET, "/calls", calls::list, "List calls")
        .add(Method::GET, "/exports/calls.csv", export::csv, "Export calls as CSV")
        .add(Method::GET, "/exports/calls.jsonl", export::json_lines, "Export calls as JSON Lines")
        .add(Method::GET, "/payments/{payment}", calls::payment, "Show a payment")
        .add(Method::GET, "/reviews", reviews::list, "List review items")
        .add(Method::POST, "/reviews", reviews::act_on_many, "Act on review items")
        .add(Method::POST, "/reviews/{number}", reviews::act_on_one, "Act on a review item")
        .add(Method::GET, "/webhooks", alerts::list, "List webhooks")
        .add(Method::POST, "/webhooks", alerts::create, "Add a webhook")
        .add(Method::DELETE, "/webhooks/{webhook}", alerts::remove, "Remove a webhook")
        .add(Method::POST, "/webhooks/{webhook}/test", alerts::test, "Test a webhook")
        .add(Method::GET, "/tokens", tokens::list, "List tokens")
        .add(Method::POST, "/tokens", tokens::create, "Create a token")
        .add(Method::POST, "/tokens/{token}/revoke", tokens::revoke, "Revoke a token")
        .add(Method::GET, "/actions", actions::list, "List admin actions")
        .add(Method::GET, "/session", sessions::show, "Show who is calling")
        .add(Method::DELETE, "/session", sessions::sign_out, "Sign out")
        .add(Method::POST, "/sign-in-links", sessions::create_link, "Create a sign-in link")
}
