//! The endpoints, and the parameters that each accepts.

use http::{Method, StatusCode};

use super::{
    body::Outcome,
    call::Call,
    endpoints::{
        account, adjustments, charges, checkout, customers, events, intents, invoice_items,
        invoices,
        kept::{list, retrieve},
        payment_methods, payouts, prices, records, refunds, search, setup_intents,
        subscription_items, subscriptions, transfers,
    },
    error::Error,
    expand::expand,
    objects::{
        balance_transaction::BalanceTransaction,
        charge::Charge,
        customer::Customer,
        event::Event,
        intent::Intent,
        payout::Payout,
        refund::Refund,
        transfer::{Reversal, Transfer},
    },
    params::Params,
};

const MAX_EXPANSIONS: usize = 20;
const MAX_EXPANSION_DEPTH: usize = 4;

/// A method, a path with `*` for each id, its endpoint, and groups of space-separated parameters.
type Route = (&'static str, &'static str, fn(&mut Call) -> Outcome, &'static [&'static str]);

const PAGE: &str = "created ending_before limit starting_after";
const CUSTOMER: &str = "address balance business_name cash_balance description email individual_name \
    invoice_prefix invoice_settings metadata name next_invoice_sequence phone preferred_locales \
    shipping source tax tax_exempt validate";
const CHARGE: &str = "customer description metadata receipt_email shipping transfer_group";
const CAPTURE: &str =
    "application_fee_amount statement_descriptor statement_descriptor_suffix transfer_data";
const NEW_CHARGE: &str =
    "amount application_fee capture card currency destination on_behalf_of radar_options source";
const INTENT: &str =
    "amount currency customer customer_account description metadata transfer_group";
const METHOD: &str = "allowed_payment_method_types amount_details capture_method excluded_payment_method_types hooks \
    payment_details payment_method payment_method_data payment_method_options payment_method_types \
    receipt_email setup_future_usage shipping source";
const CONFIRM: &str = "confirmation_token error_on_requires_action mandate mandate_data off_session \
    radar_options return_url use_stripe_sdk";
const NEW_INTENT: &str = "automatic_payment_methods confirm confirmation_method on_behalf_of payment_method_configuration";
const INTENT_CAPTURE: &str =
    "amount_details amount_to_capture final_capture hooks metadata payment_details";
const REFUND: &str = "amount charge currency customer instructions_email metadata origin payment_intent reason \
    refund_application_fee reverse_transfer";
const TRANSFER: &str = "amount currency description destination metadata source_transaction source_type transfer_group";
const PAYOUT: &str = "amount currency description destination metadata method payout_method source_type statement_descriptor";
const SUBSCRIPTION: &str = "add_invoice_items application_fee_percent automatic_tax billing_cycle_anchor cancel_at \
    cancel_at_period_end collection_method currency customer days_until_due default_payment_method default_tax_rates \
    description discounts items metadata off_session on_behalf_of payment_behavior payment_settings \
    proration_behavior transfer_data trial_end trial_period_days";
const INVOICE: &str = "auto_advance collection_method currency customer days_until_due default_payment_method \
    description metadata pending_invoice_items_behavior";
const PREVIEW: &str =
    "automatic_tax currency customer discounts invoice_items on_behalf_of subscription_details";
const ITEM: &str = "amount currency customer description invoice metadata period price_data pricing quantity \
    unit_amount_decimal";
const CREDIT_NOTE: &str =
    "amount credit_amount invoice lines memo metadata out_of_band_amount reason refund_amount";
const SESSION: &str = "allow_promotion_codes automatic_tax billing_address_collection cancel_url client_reference_id \
    currency customer customer_creation customer_email customer_update expires_at line_items locale metadata mode \
    payment_intent_data payment_method_collection payment_method_types return_url setup_intent_data \
    subscription_data success_url tax_id_collection ui_mode";
const PRICE: &str =
    "active currency lookup_key metadata nickname product product_data recurring unit_amount";
const SETUP: &str = "mandate_data payment_method payment_method_data payment_method_options payment_method_types return_url";
const SUBSCRIPTION_ITEM: &str =
    "metadata payment_behavior plan price price_data proration_behavior quantity";

#[rustfmt::skip]
const ROUTES: &[Route] = &[
    ("GET",    "/v1/account",                                   account::retrieve,                &[]),
    ("GET",    "/v1/application_fees",                          records::list,                    &[PAGE, "charge"]),
    ("GET",    "/v1/application_fees/*",                        records::retrieve,                &[]),
    ("POST",   "/v1/application_fees/*/refund",                 adjustments::refund_fee,          &["amount"]),
    ("POST",   "/v1/application_fees/*/refunds",                adjustments::refund_fee,          &["amount metadata"]),
    ("GET",    "/v1/application_fees/*/refunds",                records::list,                    &[PAGE]),
    ("GET",    "/v1/application_fees/*/refunds/*",              records::retrieve,                &[]),
    ("GET",    "/v1/balance",                                   account::balance,                 &[]),
    ("GET",    "/v1/balance_transactions",                  list::<BalanceTransaction>,       &[PAGE, "source type"]),
    ("GET",    "/v1/balance_transactions/*",                retrieve::<BalanceTransaction>,   &[]),
    ("POST",   "/v1/billing_portal/sessions",               checkout::create_portal_session,  &["configuration customer flow_data locale return_url"]),
    ("POST",   "/v1/charges",                                   charges::create,                  &[CHARGE, CAPTURE, NEW_CHARGE]),
    ("GET",    "/v1/charges",                                   list::<Charge>,                   &[PAGE, "customer payment_intent transfer_group"]),
    ("GET",    "/v1/charges/*",                                 retrieve::<Charge>,               &[]),
    ("POST",   "/v1/charges/*",                                 charges::update,                  &[CHARGE, "fraud_details"]),
    ("POST",   "/v1/charges/*/capture",                         charges::capture,                 &[CAPTURE, "amount application_fee receipt_email transfer_group"]),
    ("POST",   "/v1/charges/*/refund",                          refunds::create_answering_charge, &[REFUND]),
    ("POST",   "/v1/charges/*/refunds",                         refunds::create,                  &[REFUND]),
    ("GET",    "/v1/charges/*/refunds",                         refunds::list_of_charge,          &[PAGE]),
    ("POST",   "/v1/checkout/sessions",                     checkout::create,                 &[SESSION]),
    ("GET",    "/v1/checkout/sessions",                     records::list,                    &[PAGE, "customer payment_intent status subscription"]),
    ("GET",    "/v1/checkout/sessions/*",                   records::retrieve,                &[]),
    ("POST",   "/v1/checkout/sessions/*/expire",            checkout::expire,                 &[]),
    ("GET",    "/v1/checkout/sessions/*/line_items",        checkout::line_items,             &["limit"]),
    ("POST",   "/v1/credit_notes",                              adjustments::create_credit_note,  &[CREDIT_NOTE]),
    ("GET",    "/v1/credit_notes",                              records::list,                    &[PAGE, "customer invoice"]),
    ("GET",    "/v1/credit_notes/preview",                      adjustments::preview_credit_note, &[CREDIT_NOTE]),
    ("GET",    "/v1/credit_notes/*",                            records::retrieve,                &[]),
    ("POST",   "/v1/customers",                                 customers::create,                &[CUSTOMER, "payment_method tax_id_data test_clock"]),
    ("GET",    "/v1/customers",                                 list::<Customer>,                 &[PAGE, "email"]),
    ("GET",    "/v1/customers/search",                      search::customers,                &["limit query"]),
    ("GET",    "/v1/customers/*",                               retrieve::<Customer>,             &[]),
    ("POST",   "/v1/customers/*",                               customers::update,                &[CUSTOMER, "default_source"]),
    ("DELETE", "/v1/customers/*",                               customers::delete,                &[]),
    ("POST",   "/v1/customers/*/balance_transactions",          adjustments::change_balance,      &["amount currency description metadata"]),
    ("GET",    "/v1/customers/*/balance_transactions",          records::list,                    &[PAGE]),
    ("GET",    "/v1/customers/*/balance_transactions/*",        records::retrieve,                &[]),
    ("GET",    "/v1/customers/*/payment_methods",           records::list,                    &[PAGE, "type"]),
    ("POST",   "/v1/customers/*/subscriptions",                 subscriptions::create,            &[SUBSCRIPTION]),
    ("GET",    "/v1/events",                                    events::list,                     &[PAGE, "type types"]),
    ("GET",    "/v1/events/*",                                  retrieve::<Event>,                &[]),
    ("POST",   "/v1/files",                                     records::create_file,             &["file file_link_data purpose"]),
    ("POST",   "/v1/invoiceitems",                              invoice_items::create,            &[ITEM]),
    ("GET",    "/v1/invoiceitems",                              records::list,                    &[PAGE, "customer invoice pending"]),
    ("GET",    "/v1/invoiceitems/*",                            records::retrieve,                &[]),
    ("POST",   "/v1/invoiceitems/*",                            invoice_items::update,            &["amount description metadata"]),
    ("DELETE", "/v1/invoiceitems/*",                            invoice_items::delete,            &[]),
    ("POST",   "/v1/invoices",                                  invoices::create,                 &[INVOICE]),
    ("GET",    "/v1/invoices",                                  records::list,                    &[PAGE, "customer status subscription"]),
    ("POST",   "/v1/invoices/create_preview",                   invoices::preview,                &[PREVIEW]),
    ("GET",    "/v1/invoices/*",                                records::retrieve,                &[]),
    ("POST",   "/v1/invoices/*",                                records::update,                  &[INVOICE]),
    ("POST",   "/v1/invoices/*/finalize",                       invoices::finalize,               &["auto_advance"]),
    ("GET",    "/v1/invoices/*/lines",                      invoices::list_lines,             &["limit"]),
    ("POST",   "/v1/invoices/*/pay",                            invoices::pay,                    &["off_session paid_out_of_band payment_method source"]),
    ("POST",   "/v1/invoices/*/void",                           invoices::void,                   &[]),
    ("POST",   "/v1/payment_intents",                           intents::create,                  &[INTENT, METHOD, CAPTURE, CONFIRM, NEW_INTENT]),
    ("GET",    "/v1/payment_intents",                           list::<Intent>,                   &[PAGE, "customer"]),
    ("GET",    "/v1/payment_intents/*",                         retrieve::<Intent>,               &["client_secret"]),
    ("POST",   "/v1/payment_intents/*",                         intents::update,                  &[INTENT, METHOD, CAPTURE, "payment_method_configuration"]),
    ("POST",   "/v1/payment_intents/*/cancel",                  intents::cancel,                  &["cancellation_reason"]),
    ("POST",   "/v1/payment_intents/*/capture",                 intents::capture,                 &[CAPTURE, INTENT_CAPTURE]),
    ("POST",   "/v1/payment_intents/*/confirm",                 intents::confirm,                 &[METHOD, CONFIRM, "client_secret"]),
    ("POST",   "/v1/payment_intents/*/increment_authorization", intents::increment,               &["amount"]),
    ("POST",   "/v1/payment_methods",                       payment_methods::create,          &["billing_details card metadata type"]),
    ("GET",    "/v1/payment_methods",                       records::list,                    &[PAGE, "customer type"]),
    ("GET",    "/v1/payment_methods/*",                     payment_methods::retrieve,        &[]),
    ("POST",   "/v1/payment_methods/*/attach",              payment_methods::attach,          &["customer"]),
    ("POST",   "/v1/payment_methods/*/detach",              payment_methods::detach,          &[]),
    ("POST",   "/v1/payouts",                                   payouts::create,                  &[PAYOUT]),
    ("GET",    "/v1/payouts",                                   list::<Payout>,                   &[PAGE, "destination status"]),
    ("GET",    "/v1/payouts/*",                                 retrieve::<Payout>,               &[]),
    ("POST",   "/v1/payouts/*",                                 payouts::update,                  &["metadata"]),
    ("POST",   "/v1/payouts/*/cancel",                          payouts::cancel,                  &[]),
    ("POST",   "/v1/prices",                                prices::create,                   &[PRICE]),
    ("GET",    "/v1/prices",                                records::list,                    &[PAGE, "active lookup_keys product type"]),
    ("GET",    "/v1/prices/*",                              records::retrieve,                &[]),
    ("POST",   "/v1/products",                              prices::create_product,           &["description metadata name"]),
    ("GET",    "/v1/products",                              records::list,                    &[PAGE, "active"]),
    ("GET",    "/v1/products/*",                            records::retrieve,                &[]),
    ("GET",    "/v1/products/*/features",                       records::list,                    &[PAGE]),
    ("POST",   "/v1/refunds",                                   refunds::create,                  &[REFUND]),
    ("GET",    "/v1/refunds",                                   list::<Refund>,                   &[PAGE, "charge payment_intent"]),
    ("GET",    "/v1/refunds/*",                                 retrieve::<Refund>,               &[]),
    ("POST",   "/v1/refunds/*",                                 refunds::update,                  &["metadata"]),
    ("POST",   "/v1/setup_intents",                         setup_intents::create,            &[SETUP, "automatic_payment_methods confirm customer description metadata usage"]),
    ("GET",    "/v1/setup_intents",                         records::list,                    &[PAGE, "customer"]),
    ("GET",    "/v1/setup_intents/*",                       records::retrieve,                &["client_secret"]),
    ("POST",   "/v1/setup_intents/*",                       records::update,                  &["description metadata"]),
    ("POST",   "/v1/setup_intents/*/cancel",                setup_intents::cancel,            &["cancellation_reason"]),
    ("POST",   "/v1/setup_intents/*/confirm",               setup_intents::confirm,           &[SETUP, "client_secret"]),
    ("POST",   "/v1/subscription_items",                    subscription_items::create,       &[SUBSCRIPTION_ITEM, "subscription"]),
    ("GET",    "/v1/subscription_items",                    records::list,                    &[PAGE, "subscription"]),
    ("GET",    "/v1/subscription_items/*",                  records::retrieve,                &[]),
    ("POST",   "/v1/subscription_items/*",                  subscription_items::update,       &[SUBSCRIPTION_ITEM]),
    ("DELETE", "/v1/subscription_items/*",                  subscription_items::delete,       &["clear_usage proration_behavior"]),
    ("POST",   "/v1/subscriptions",                             subscriptions::create,            &[SUBSCRIPTION]),
    ("GET",    "/v1/subscriptions",                             records::list,                    &[PAGE, "customer status"]),
    ("GET",    "/v1/subscriptions/*",                           records::retrieve,                &[]),
    ("POST",   "/v1/subscriptions/*",                           subscriptions::update,            &[SUBSCRIPTION]),
    ("DELETE", "/v1/subscriptions/*",                           subscriptions::cancel,            &["invoice_now prorate"]),
    ("POST",   "/v1/topups",                                    adjustments::top_up,              &["amount currency description metadata source statement_descriptor"]),
    ("GET",    "/v1/topups",                                    records::list,                    &[PAGE]),
    ("GET",    "/v1/topups/*",                                  records::retrieve,                &[]),
    ("POST",   "/v1/transfers",                                 transfers::create,                &[TRANSFER]),
    ("GET",    "/v1/transfers",                                 list::<Transfer>,                 &[PAGE, "destination transfer_group"]),
    ("GET",    "/v1/transfers/*",                               retrieve::<Transfer>,             &[]),
    ("POST",   "/v1/transfers/*",                               transfers::update,                &["description metadata"]),
    ("POST",   "/v1/transfers/*/reversals",                     transfers::reverse,               &["amount description metadata refund_application_fee"]),
    ("GET",    "/v1/transfers/*/reversals",                     transfers::list_reversals,        &[PAGE]),
    ("GET",    "/v1/transfers/*/reversals/*",                   retrieve::<Reversal>,             &[]),
];

pub(super) struct Matched<'a> {
    route: &'static Route,
    /// The last id in the path, or nothing.
    pub(super) id: &'a str,
}

pub(super) fn find<'a>(method: &Method, path: &'a str) -> Result<Matched<'a>, Error> {
    let mut routes = ROUTES.iter().filter(|route| route.0 == method.as_str());
    routes.find_map(|route| Some(Matched { route, id: id_in(route.1, path)? })).ok_or_else(|| {
        let message = format!("Unrecognized request URL ({method}: {path}). The sandbox serves only part of Stripe's API.");
        Error::invalid(message).status(StatusCode::NOT_FOUND)
    })
}

/// `None` if the path does not have this pattern.
fn id_in<'a>(pattern: &str, path: &'a str) -> Option<&'a str> {
    let mut segments = path.split('/');
    let mut id = "";
    for expected in pattern.split('/') {
        match segments.next()? {
            segment if expected == "*" && !segment.is_empty() => id = segment,
            segment if segment == expected => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some(id)
}

impl Matched<'_> {
    fn pattern(&self) -> &'static str {
        self.route.1
    }

    /// Whether a write to this endpoint tries a card.
    pub(super) fn pays_by_card(&self, params: &Params) -> bool {
        match self.pattern() {
            "/v1/charges" | "/v1/invoices/*/pay" | "/v1/payment_intents/*/confirm" => true,
            "/v1/subscriptions" | "/v1/customers/*/subscriptions" => {
                params.get("payment_behavior") != Some("default_incomplete")
            }
            "/v1/payment_intents" => matches!(params.flag("confirm"), Ok(Some(true))),
            _ => false,
        }
    }

    pub(super) fn run(&self, call: &mut Call) -> Outcome {
        let &(_, _, endpoint, groups) = self.route;
        let params = call.params;
        let known = |name: &str| {
            name == "expand"
                || groups.iter().flat_map(|group| group.split(' ')).any(|known| known == name)
        };
        if let Some(name) = params.top_names().find(|name| !known(name)) {
            return Err(Error::invalid(format!("Received unknown parameter: {name}"))
                .code("parameter_unknown")
                .param(name));
        }
        let expansions: Vec<Vec<&str>> =
            params.children("expand").map(|(_, path)| path.split('.').collect()).collect();
        if expansions.len() > MAX_EXPANSIONS
            || expansions.iter().any(|path| path.len() > MAX_EXPANSION_DEPTH)
        {
            let message = format!(
                "You can expand at most {MAX_EXPANSIONS} properties, each {MAX_EXPANSION_DEPTH} levels deep."
            );
            return Err(Error::invalid(message).param("expand"));
        }
        let mut body = endpoint(call)?;
        for path in expansions {
            expand(&mut body, &path, call.books);
        }
        Ok(body)
    }
}
