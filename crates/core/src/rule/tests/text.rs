use crate::{
    Span, Time,
    rule::{
        clock::Clock,
        text::{Shape, tokens},
    },
    testing::{START, check, span},
};

fn spelled([text, _]: [&str; 2]) -> String {
    let each = tokens(text).into_iter().map(|token| match token.shape {
        Shape::Word => token.text.to_owned(),
        Shape::Uuid => "<uuid>".into(),
        Shape::Counter => "<n>".into(),
        Shape::Clock(clock) => format!("<{}>", clock.reads),
        Shape::Period(period) => format!("<{period}>"),
    });
    each.collect::<Vec<_>>().join(" ")
}

#[test]
fn words_uuids_and_counters() {
    let table = "
        cus_A:billing/pro plan.v2                   | cus A billing pro plan v2
        café-au-lait                                | café au lait
        cus_A5d0c7a52-3f1e-4b8a-9c47-2e6f81b0d9a3:x | cus A <uuid> x
        {5D0C7A52-3F1E-4B8A-9C47-2E6F81B0D9A3}      | <uuid>
        5d0c7a523f1e4b8a9c472e6f81b0d9a3            | 5d0c7a523f1e4b8a9c472e6f81b0d9a3
        a-attempt-2-7                               | a <n> <n> 7
        a_Retry2_7                                  | a <n> 7
        retryCount=3 attemptNo12                    | <n> <n> <n>
        try no. 2                                   | <n> <n> <n>
        retry count x                               | <n> <n> x
        (attempt 2 of 3) 4                          | <n> <n> <n> <n> 4
        attempt 2 of them                           | <n> <n> of them
        attempt 2 or 3                              | <n> <n> or 3
        retry all of 3                              | <n> all of 3
        attempt 2/3                                 | <n> <n> <n>
        attempt 2 3                                 | <n> <n> 3
        retry a/3                                   | <n> a 3
        attempt/2/17                                | <n> <n> 17
        retry:1001 retry100 retry:ab                | <n> 1001 retry100 <n> ab
        country-2 trying-2                          | country 2 trying 2";
    check(table, spelled);
}

#[test]
fn clock_readings_as_each_language_prints_them() {
    let table = "
        1791366067
        1791366067123
        1791366067123456
        1791366067123456789
        1791366067.1234
        2026-10-07T09:41:07
        2026-10-07T09:41:07.123Z
        2026-10-07 09:41:07,123
        2026-10-07T11:41:07+02:00
        2026-10-07T11:41:07+0200
        2026-10-07T02:41:07-07:00
        2026-10-07T11:41:07.5+02:00[Europe/Paris]
        2026-10-07 09:41:07 UTC
        2026-10-07 02:41:07 -0700
        2026-10-07 02:41:07.123456789 -0700 PDT m=+12.000123
        2026/10/07 09:41:07
        20261007094107
        20261007094107123
        20261007T094107Z
        20261007_094107
        2026-10-07T09-41-07-123Z
        Wed, 07 Oct 2026 09:41:07 GMT
        Wed Oct 07 09:41:07 UTC 2026
        Wed Oct  7 09:41:07 2026
        Wed Oct 07 2026 02:41:07 GMT-0700 (Pacific Daylight Time)
        October 7, 2026 9:41:07 AM
        10/7/2026, 9:41:07 AM";
    for text in table.trim().lines().map(str::trim) {
        assert_eq!(spelled([text, ""]), "<2026-10-07T09:41:07Z>", "{text}");
    }
    let others = "
        2026-10-07T09:41            | <2026-10-07T09:41:00Z>
        12/7/2026, 1:05:00 PM       | <2026-12-07T13:05:00Z>
        10/7/2026, 12:05:00 PM      | <2026-10-07T12:05:00Z>
        10/7/2026, 12:05:00 AM      | <2026-10-07T00:05:00Z>
        21.10.2026, 09:41:07        | <2026-10-21T09:41:07Z>
        cus_Ab1791366067123         | cus Ab <2026-10-07T09:41:07Z>
        20261007-094107-1001        | <2026-10-07T09:41:07Z> 1001
        17913660671 4791366067      | 17913660671 4791366067
        1791366067x                 | 1791366067x
        2026-10-07-1001             | <2026-10-07> 1001
        2026-02-31T09:41:07         | <2026-02> 31T09 41 07";
    check(others, spelled);
}

#[test]
fn periods_in_one_spelling() {
    let table = "
        2026-10 2026/10 2026_10 2026.10 202610 | <2026-10> <2026-10> <2026-10> <2026-10> <2026-10>
        10/2026 10-2026 2026M10                | <2026-10> <2026-10> <2026-10>
        2026-9:9/2026                          | <2026-09> <2026-09>
        October 2026;oct-2026;2026-OCT         | <2026-10> <2026-10> <2026-10>
        Sept2026;January, 2027                 | <2026-09> <2027-01>
        2026-10-07;20261007;7 Oct 2026         | <2026-10-07> <2026-10-07> <2026-10-07>
        October 7, 2026;10/07/2026             | <2026-10-07> <2026-10-07>
        2026-Q4;2026q4;Q4 2026;FY2026-Q4       | <2026-q4> <2026-q4> <2026-q4> <2026-q4>
        2026-W41;2026-H2                       | <2026-w41> <2026-h2>
        2026-13;2026-Q5;1999-10;plan-2026      | 2026 13 2026 Q5 1999 10 plan 2026
        2026-10-1801234567123                  | <2026-10> <2027-01-29T14:56:07Z>";
    check(table, spelled);
}

#[test]
fn a_reading_is_near_for_five_minutes_either_way() {
    let is_near = |reads: Time| Clock { reads, is_bare_number: true }.is_near(START);
    let (edge, past) = (Span::minutes(5), Span::seconds(301));
    assert!(is_near(START + edge) && is_near(START - edge));
    assert!(!is_near(START + past) && !is_near(START - past));
}

#[test]
fn a_reading_moves_with_its_request() {
    // The later request comes a minute after the first.
    let table = "
        // ahead | moves by | spelling | verdict
        14d      | 60s      | bare     | true
        14d      | 65s      | bare     | true
        14d      | 55s      | bare     | true
        14d      | 66s      | bare     | false
        14d      | 54s      | bare     | false
        14d      |          | bare     | false
        1097d    | 60s      | bare     | true
        1098d    | 60s      | bare     | false
        1098d    | 60s      | date     | true
        -32d     | 60s      | bare     | true
        -33d     | 60s      | bare     | false";
    check(table, |[ahead, moves_by, spelling, _]| {
        let reads =
            ahead.strip_prefix('-').map_or_else(|| START + span(ahead), |t| START - span(t));
        let clock = |reads| Clock { reads, is_bare_number: spelling == "bare" };
        let later = clock(reads + span(moves_by));
        clock(reads).moved_with(START, later, START + Span::minutes(1)).to_string()
    });
}
