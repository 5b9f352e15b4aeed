//! The machine's lengths of time. Several are safe only beside another, which is asserted here.

use crate::values::Span;

/// How long the vendor is sure to remember an idempotency key.
pub const KEY_LIFETIME: Span = Span::hours(24);
pub const UUID_KEY_LIFETIME: Span = Span::days(30);
pub(super) const RESEND_WINDOW: Span = Span::hours(20);
/// A stored "paid" that is older than this is read again before it causes a replay or a hold.
pub(super) const FRESH_FOR: Span = Span::seconds(10);

/// A node that stalls for longer between claiming and sending does not send.
pub const TICKET_LIFETIME: Span = Span::seconds(5);
/// How long a runner waits for the vendor's answer: as long as Stripe's SDKs do.
pub const SEND_WITHIN: Span = Span::seconds(80);
/// A claim that has been in flight for this long is taken over, even from a node that lives.
pub const LONGEST_SEND: Span = Span::minutes(2);

/// How long a runner waits for the caller's connection to take an answer.
pub const TAKEN_WITHIN: Span = Span::seconds(4);
/// After this, other calls take an answer that is still being written to have been lost.
pub(super) const LONGEST_DELIVERY: Span = Span::seconds(5);

/// How long a call waits for earlier ones that it may repeat.
pub(super) const LONGEST_WAIT: Span = Span::seconds(60);
/// If an outcome cannot be committed for this long, the caller is told to retry. The commit is
/// still tried until it succeeds.
pub(super) const CALLER_WAITS_FOR_STORE: Span = Span::seconds(5);
/// How long a release, an approval or a confirmation waits for the request to come again: long
/// enough for a daily batch to come round.
pub(super) const OPERATORS_WORD_LASTS: Span = Span::hours(26);

const _: () = {
    // A resend after the vendor has forgotten the key would pay twice. Clocks may differ by hours.
    assert!(RESEND_WINDOW.0 + Span::hours(4).0 <= KEY_LIFETIME.0);
    // A sender that is merely slow records its result before it is taken over.
    assert!(TICKET_LIFETIME.0 + SEND_WITHIN.0 + CALLER_WAITS_FOR_STORE.0 < LONGEST_SEND.0);
    assert!(TAKEN_WITHIN.0 < LONGEST_DELIVERY.0);
    // A waiting caller hears why before its SDK gives up.
    assert!(LONGEST_WAIT.0 < SEND_WITHIN.0);
};
