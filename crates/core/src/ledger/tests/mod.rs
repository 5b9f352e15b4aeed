mod caps;
mod intents;
mod paid;
mod properties;

use crate::testing::World;

/// Each cap is its size, its period and any of `in`, `out`, `each` and `paid`, as in `20usd day out`.
fn caps(list: &str) -> String {
    let member = |word: &str| match word {
        "in" | "out" => format!(r#""direction": "{word}""#),
        "paid" => r#""counts": "paid""#.to_owned(),
        "each" => r#""per_counterparty": true"#.to_owned(),
        _ if word.contains('/') => format!(r#""time_zone": "{word}""#),
        _ if word.starts_with(char::is_alphabetic) => format!(r#""per": "{word}""#),
        _ if word.ends_with(char::is_numeric) => format!(r#""count": {word}"#),
        _ => {
            let (amount, currency) = word.split_at(word.len() - 3);
            format!(r#""amount": "{amount}", "currency": "{currency}""#)
        }
    };
    let cap = |text: &str| format!("{{{}}}", Vec::from_iter(text.split(' ').map(member)).join(","));
    format!(r#""caps": [{}]"#, Vec::from_iter(list.split(", ").map(cap)).join(","))
}

fn cap_the_account(world: &mut World, list: &str) {
    world.account().caps = World::policy(&caps(list)).caps;
}
