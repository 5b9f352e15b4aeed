//! What a history cannot show. Every report carries these.

pub(crate) const ALWAYS: [&str; 5] = [
    "A history shows no idempotency keys. Keys that name different orders would let some of these \
     payments through, so check each one before you refund it.",
    "It does not show whether your application saw the first answer, so the scan assumes that it \
     did. After a lost answer the proxy replays for longer, and also holds a changed request.",
    "It does not show who made a payment. Browser confirms, hosted Checkout, Dashboard actions and \
     Stripe's own renewals are judged here, but would not cross the proxy or count towards a cap.",
    "Failed and fully refunded payments match nothing. A duplicate that was refunded is shown \
     apart and is not owed; if the first of the two was refunded, the pair is not found.",
    "Only charges are read, with their description and metadata as they stand today. Disputes, \
     credit given in other ways, and repeated refunds, transfers or payouts are not seen.",
];

pub(crate) const NO_SECONDS: &str = "The file's times have no seconds, so a payment near the edge \
    of a window may have another verdict, and two in one minute may have changed places.";

pub(crate) const NO_DETAILS: &str = "The file has no description or metadata columns, so different \
    orders of one amount look alike. Export all columns for a better result.";

pub(crate) fn not_compared(count: usize) -> String {
    format!(
        "Payments that were not compared, since they show no payer or have a mangled value: {count}."
    )
}

pub(crate) fn common_names(count: usize) -> String {
    format!("E-mail addresses and cards that too many payers share to name any of them: {count}.")
}

pub(crate) fn ordinary(count: usize) -> String {
    format!(
        "Payments that came soon after another, at a pace that is usual in their flow: {count}. \
         They are not listed. The proxy would hold them until you say that they are separate."
    )
}
