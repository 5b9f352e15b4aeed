//! The API's routes, and the OpenAPI document that `aide` makes from their handlers' signatures.

use aide::{
    axum::{
        ApiRouter,
        routing::{
            delete_with as delete, get_with as get, patch_with as patch, post_with as post,
            put_with as put,
        },
    },
    openapi::{OpenApi, SecurityScheme, Server},
    operation::{ParamLocation, parameters_from_schema},
    transform::{TransformOpenApi, TransformOperation},
};
use axum::{Json, Router, middleware};
use schemars::{generate::SchemaSettings, json_schema};

use super::{
    Admin, accounts, actions, alerts, apply, auth, authority, calls,
    error::{ApiError, Created},
    events, explain, export, flows, items, keys, payments, reconcile, remember, reports, reviews,
    sessions, spend, status, stops, suggestion, tokens,
};
use crate::api::SessionView;

pub(super) const PREFIX: &str = "/api/v1";

/// Those that need a token or a session.
#[rustfmt::skip]
fn guarded() -> ApiRouter<Admin> {
    let routes = [
        ("/status",                    get(status, named("Show the status"))),
        ("/overview",                  get(reviews::overview, named("Show what needs attention"))),
        ("/authority",                 get(authority, named("Show the root certificate"))),
        ("/accounts",                  get(accounts::list, named("List accounts"))),
        ("/accounts",                  post(accounts::create, named("Add an account"))),
        ("/accounts/{account}",        patch(accounts::change, named("Change the caps of an account"))),
        ("/accounts/{account}/secret", post(accounts::set_secret, named("Replace a secret"))),
        ("/accounts/{account}/sync",   post(events::sync, named("Read what is new at the vendor"))),
        ("/accounts/{account}/event-secrets", post(events::set_secrets, named("Set the secrets that sign its webhooks"))),
        ("/keys",                      get(keys::list, named("List keys"))),
        ("/keys",                      post(keys::create, named("Create a key"))),
        ("/keys/{key}",                get(keys::show, named("Show a key"))),
        ("/keys/{key}",                patch(keys::change, named("Change a key"))),
        ("/keys/{key}/revoke",         post(keys::revoke, named("Revoke a key"))),
        ("/keys/{key}/rotate",         post(keys::rotate, named("Rotate a key"))),
        ("/keys/{key}/suggestion",     get(suggestion::policy, named("Suggest a policy"))),
        ("/keys/{key}/traffic",        get(suggestion::traffic, named("Hold traffic against the suggested policy"))),
        ("/apply",                     post(apply::apply, named("Apply a plan"))),
        ("/stop",                      post(stops::stop, named("Stop traffic"))),
        ("/resume",                    post(stops::resume, named("Resume traffic"))),
        ("/explain",                   post(explain::explain, named("Explain a request"))),
        ("/spend",                     get(spend::list, named("List spend against caps"))),
        ("/reports/spend",             get(reports::spend, named("Report spend"))),
        ("/reports/duplicates",        get(reports::duplicates, named("Report duplicates"))),
        ("/calls",                     get(calls::list, named("List calls"))),
        ("/exports/calls.csv",         get(export::csv, named("Export calls as CSV"))),
        ("/exports/calls.jsonl",       get(export::json_lines, named("Export calls as JSON Lines"))),
        ("/exports/payments.csv",      get(payments::csv, named("Export payments as CSV"))),
        ("/exports/payments.jsonl",    get(payments::json_lines, named("Export payments as JSON Lines"))),
        ("/reconciliation",            get(reconcile::show, named("Reconcile a period"))),
        ("/payments",                  get(payments::list, named("List payments"))),
        ("/payments/{payment}",        get(calls::payment, named("Show a payment"))),
        ("/reviews",                   get(items::list, named("List review items"))),
        ("/reviews",                   post(reviews::act_on_many, named("Act on review items"))),
        ("/reviews/batches",           get(items::batches, named("List batches of review items"))),
        ("/reviews/{number}",          get(items::show, named("Show a review item"))),
        ("/reviews/{number}",          post(reviews::act_on_one, named("Act on a review item"))),
        ("/reviews/{number}/preview",  get(remember::preview, named("Preview remembering an action"))),
        ("/flows",                     get(flows::list, named("List flows"))),
        ("/flows/{flow}",              get(flows::show, named("Show a flow"))),
        ("/flows/{flow}/answer",       put(flows::set_answer, named("Set the answer of a flow"))),
        ("/flows/{flow}/answer",       delete(flows::undo_answer, named("Undo the answer of a flow"))),
        ("/webhooks",                  get(alerts::list, named("List webhooks"))),
        ("/webhooks",                  post(alerts::create, named("Add a webhook"))),
        ("/webhooks/{webhook}",        delete(alerts::remove, named("Remove a webhook"))),
        ("/webhooks/{webhook}/test",   post(alerts::test, named("Test a webhook"))),
        ("/tokens",                    get(tokens::list, named("List tokens"))),
        ("/tokens",                    post(tokens::create, named("Create a token"))),
        ("/tokens/{token}/revoke",     post(tokens::revoke, named("Revoke a token"))),
        ("/actions",                   get(actions::list, named("List admin actions"))),
        ("/session",                   get(sessions::show, named("Show who is calling"))),
        ("/session",                   delete(sessions::sign_out, |op| named("Sign out")(op).response::<200, Json<SessionView>>())),
        ("/sign-in-links",             post(sessions::create_link, named("Create a sign-in link"))),
    ];
    routes.into_iter().fold(ApiRouter::new(), |router, (path, route)| router.api_route(path, route))
}

pub(super) fn api(admin: &Admin) -> (Router<Admin>, OpenApi) {
    // OpenAPI 3.1's own dialect of JSON Schema. `aide` would use an older one.
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    aide::generate::in_context(|context| context.schema = settings.into_generator());
    let sign_in = post(sessions::sign_in, |operation| {
        let mut operation = named("Sign in")(operation).response::<201, Created<SessionView>>();
        // An empty requirement lifts the document's own.
        operation.inner_mut().security = vec![Default::default()];
        operation
    });
    let mut document = OpenApi::default();
    let router = guarded()
        .route_layer(middleware::from_fn_with_state(admin.clone(), auth::guard))
        .api_route("/sign-in", sign_in)
        .finish_api_with(&mut document, describe);
    (router, document)
}

/// The summary also makes the operation's id.
fn named(summary: &'static str) -> impl FnOnce(TransformOperation<'_>) -> TransformOperation<'_> {
    move |operation| operation.summary(summary).id(&summary.to_lowercase().replace([' ', '-'], "_"))
}

fn describe(document: TransformOpenApi<'_>) -> TransformOpenApi<'_> {
    let bearer = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: None,
        extensions: Default::default(),
    };
    let mut document = document
        .title("Onceward admin API")
        .version(env!("CARGO_PKG_VERSION"))
        .server(Server { url: PREFIX.into(), ..Server::default() })
        .security_scheme("token", bearer)
        .security_requirement("token")
        .default_response::<ApiError>();
    // A handler's `Path<String>` has no name for `aide` to find, so it is taken from the route.
    for (path, item) in document.inner_mut().paths.iter_mut().flat_map(|all| &mut all.paths) {
        let name = path.split(['{', '}']).nth(1);
        let (Some(name), Some(item)) = (name, item.as_item_mut()) else { continue };
        let schema = json_schema!({"properties": {name: {"type": "string"}}, "required": [name]});
        let parameters = aide::generate::in_context(|context| {
            parameters_from_schema(context, schema, ParamLocation::Path)
        });
        item.parameters.extend(parameters.into_iter().map(aide::openapi::ReferenceOr::Item));
    }
    document
}
