//! The dashboard: static files that call the admin API, and the headers that confine them.

mod hosts;

use std::sync::Arc;

use axum::{
    Router,
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderMap, HeaderValue, StatusCode, header::CONTENT_TYPE};

pub(crate) use self::hosts::Hosts;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

macro_rules! assets {
    ($($media_type:literal: $($name:literal)+;)+) => {
        &[
            ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
            $($((concat!("/assets/", $name), $media_type, include_str!(concat!("assets/", $name))),)+)+
        ]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css" "chart.css" "dialog.css" "narrow.css" "parts.css"
        "review.css";
    "text/javascript; charset=utf-8":
        "api.js" "app.js" "changes.js" "chart.js" "dialog.js" "dom.js" "format.js" "live.js" "parts.js"
        "spelling.js"
        "pages/accounts.js" "pages/alerts.js" "pages/caps-form.js"
        "pages/duplicates-form.js" "pages/key.js" "pages/key-actions.js" "pages/key-picker.js"
        "pages/record.js" "pages/review-filters.js" "pages/review-item.js" "pages/review-list.js"
        "pages/stops.js"
        "pages/access.js" "pages/calls.js" "pages/flow.js" "pages/flow-questions.js" "pages/flows.js"
        "pages/key-form.js" "pages/keys.js" "pages/observe.js"
        "pages/overview.js" "pages/payment.js" "pages/payments.js" "pages/period.js"
        "pages/reconcile.js" "pages/reports.js" "pages/review-actions.js"
        "pages/review.js" "pages/sign-in.js" "pages/suggestion.js";
};

pub(crate) fn router<S: Clone + Send + Sync + 'static>(hosts: &Arc<Hosts>) -> Router<S> {
    ASSETS.iter().fold(Router::new(), |router, &(path, media_type, text)| {
        let hosts = hosts.clone();
        let serve = async move |headers: HeaderMap| match hosts.check(&headers) {
            Ok(()) => ([(CONTENT_TYPE, media_type)], text).into_response(),
            Err(advice) => (StatusCode::FORBIDDEN, advice).into_response(),
        };
        router.route(path, get(serve))
    })
}

/// Adds the headers that restrict what a browser may do with an answer of the admin listener.
pub(crate) async fn confine(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
