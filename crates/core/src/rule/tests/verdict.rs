//! Step 4: each row, at both edges of its window.

use super::pair;
use crate::{
    Span, Windows,
    rule::{Earlier, Object, ruling},
    testing::{check, rows, span},
};

/// Each row gives two requests, what became of the first, and each ruling with the window that
/// it ends at. After the last, the request is forwarded.
const TABLE: &str = "
    key=               | key=                  | seen    | Replay replay_bare, Hold hold
    key=               | key=                  | held    | Replay replay_bare, Hold hold_again
    card=a             | card=b                | held    | Hold hold_again
    [attempt]=1        | [attempt]=2           | seen    | Replay replay, Hold hold
    [attempt]=1        | [attempt]=1           | seen    | Replay replay_bare, Hold hold
    key=a-try-1        | key=a-try-2           | seen    | Replay replay, Hold hold
    kind=subscription  | kind=subscription     | seen    | Replay replay, Hold hold_subscription
    key=               | key=                  | unseen  | Replay replay_unseen, Hold hold_unseen
    [order]=1          | [order]=1             | seen    | Replay replay, Hold hold_same_order
    [month]=2026-10    | [month]=2026-10       | seen    | Replay replay, Hold hold_same_period
    key=a:1            | key=a:2               | seen    | Hold hold
    key=a:1            | key=a:2               | unseen  | Hold hold_unseen
    [order]=1&[run]=a  | [order]=1&[run]=b     | seen    | Hold hold_same_order
    key=order-1:a      | key=order-1:b         | seen    | Hold hold
    key=2026-10:a      | key=2026-10:b         | seen    | Hold hold_same_period
    card=a             | card=b                | seen    | Suspect suspect_changed
    card=a             | card=b                | unseen  | Hold changed_unseen
    card=a&[order]=1   | card=b&[order]=1      | seen    | Hold changed_same_order
    card=a&[pedido]=A17 | card=b&[pedido]=A17  | seen    | Hold changed_same_id, Suspect suspect_changed
    [n]=A17&[h]=k3Xq9z | [n]=A17&[h]=p8Lw2v    | seen    | Hold changed_same_id, Suspect suspect_changed
    [u]=A17&[n]=100001 | [u]=A17&[n]=100002    | seen    |
    [order]=R1-K7W2NQ  | [order]=R1-T4HZB9     | unseen  | Hold changed_unseen
    card=a&key=2026-10 | card=b&key=2026-10    | seen    | Suspect suspect_changed
    [order]=1          | [order]=1&amount=5    | unseen  | Hold other_same_order
    [order]=1          | [order]=1&customer=b  | unseen  | Hold other_same_order
    [order]=1          | [order]=1&kind=intent | unseen  | Hold other_same_order
    [order]=1          | [order]=1&amount=5    | seen    | Suspect suspect_other
    [order]=1          | [order]=1&customer=b  | seen    |
    key=               | amount=5              | unseen  | Hold other_same_customer
    key=               | customer=b            | unseen  |
    customer=          | customer=&amount=5    | unseen  |
    [order]=1          | [order]=2             | unseen  |
    [order]=1          | [order]=2&amount=5    | unseen  |
    [order]=1          | [order]=2&customer=b  | unseen  |

    kind=transfer&[order]=1&[a]=x | kind=transfer&[order]=1&[a]=y    | seen   | Suspect suspect_changed
    kind=transfer&[order]=1       | kind=transfer&[order]=1&amount=5 | unseen |
    kind=transfer&[order]=1       | kind=transfer&[order]=2          | seen   |
    kind=transfer&[order]=1       | [order]=1                        | unseen |
    kind=transfer&[order]=1       | kind=transfer&[order]=1          | seen   | Hold hold_same_order
    kind=transfer                 | kind=transfer                    | unseen | Replay replay_unseen, Hold hold_unseen
    kind=invoice_item&[try]=1     | kind=invoice_item&[try]=2        | seen   | Hold hold
    kind=balance_transaction      | kind=balance_transaction         | seen   | Hold hold

    kind=refund           | kind=refund           | seen    | Replay replay_bare, Hold hold_refund
    kind=refund&[order]=1 | kind=refund&[order]=1 | seen    | Replay replay, Hold hold_refund
    kind=refund&key=a     | kind=refund&key=b     | seen    | Hold hold_refund
    kind=refund&[a]=x     | kind=refund&[a]=y     | seen    | Suspect suspect_changed
    kind=refund&[rma]=1   | kind=refund&[rma]=1   | seen    | Replay replay, Hold hold_same_order
    kind=refund           | kind=refund           | unseen  | Replay replay_unseen, Hold hold_unseen

    kind=message          | kind=message          | seen    | Replay replay_message
    kind=message&key=a    | kind=message&key=b    | seen    | Replay replay_message
    kind=message          | kind=message          | unseen  | Replay replay_unseen
    kind=message          | kind=message          | unknown | Replay replay_unseen, Hold hold_unseen
    kind=message&text=a   | kind=message&text=b   | seen    |
    kind=message&text=a   | kind=message&text=b   | unknown |";

fn check_every_edge(windows: &Windows) {
    let lengths = serde_json::to_value(windows).unwrap();
    for (line, [first, later, fate, stages]) in rows(TABLE) {
        let pair = pair(first, Span::ZERO, later);
        let at = |age: Span| {
            let since_seen = matches!(fate, "seen" | "held").then_some(age);
            let earlier = Earlier {
                since_seen,
                is_unknown: fate == "unknown",
                has_held: fate == "held",
                ..Earlier::seen(age)
            };
            format!("{:?}", ruling(&pair, earlier, windows))
        };
        let mut from = Span::ZERO;
        for (expected, window) in stages.split(", ").filter_map(|stage| stage.split_once(' ')) {
            let until = span(lengths[window].as_str().unwrap());
            assert_eq!([at(from), at(Span(until.0 - 1))], [expected; 2], "{window}: {line}");
            from = until;
        }
        assert_eq!(at(from), "Forward", "{line}");
    }
}

#[test]
fn the_default_windows_are_the_documented_ones() {
    let table = "
        replay              | 2m
        replay_bare         | 15s
        hold_again          | 6d
        replay_unseen       | 20h
        replay_message      | 30s
        hold                | 20h
        hold_unseen         | 6d
        hold_same_order     | 6d
        hold_same_period    | 400d
        hold_refund         | 10m
        changed_unseen      | 20h
        changed_same_order  | 20h
        changed_same_id     | 10m
        hold_subscription   | 400d
        other_same_order    | 20h
        other_same_customer | 2m
        suspect_changed     | 2h
        suspect_other       | 2m";
    let lengths = serde_json::to_value(Windows::default()).unwrap();
    check(table, |[name, _]| lengths[name].as_str().unwrap().to_owned());
    check_every_edge(&Windows::default());
}

#[test]
fn each_row_follows_a_setting_of_its_own() {
    let all_different = r#"{
        "replay": "3m", "replay_bare": "16s", "hold_again": "9d",
        "replay_unseen": "21h", "replay_message": "31s", "hold": "22h",
        "hold_unseen": "7d", "hold_same_order": "8d", "hold_same_period": "401d",
        "hold_refund": "11m", "changed_unseen": "23h", "changed_same_order": "19h",
        "changed_same_id": "12m", "hold_subscription": "402d",
        "other_same_order": "24h", "other_same_customer": "5m", "suspect_changed": "3h",
        "suspect_other": "4m"
    }"#;
    check_every_edge(&serde_json::from_str(all_different).unwrap());
}

#[test]
fn a_replay_counts_from_delivery_and_what_loses_it_is_held() {
    let table = "
        kind=charge | 15s- | made    | Replay
        kind=charge | 15s- | another | Hold
        kind=charge | 2m-  | named   | Replay
        kind=refund | 15s- | made    | Replay
        kind=refund | 2m-  | made    | Hold
        kind=refund | 2m   | made    | Forward";
    check(table, |[request, since_seen, object, _]| {
        let object = match object {
            "made" => Object::Made,
            "named" => Object::Named,
            _ => Object::Another,
        };
        let earlier =
            Earlier { since_sent: Span::hours(3), object, ..Earlier::seen(span(since_seen)) };
        format!("{:?}", ruling(&pair(request, Span::ZERO, request), earlier, &Windows::default()))
    });
}
