//! Sums by day, which reports read in place of the history. `roll_up` keeps them current.

use std::collections::BTreeMap;

use onceward_core::{
    AccountId, KeyId, Money, Span, Time, TxResult,
    spend::{Measure, Share},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Conditions, Session, from_json, to_json};
use crate::connection::{Row, Value, damaged, values};

const CELL: &str = "sheet, at, name, account_id, measure, currency, decimals";
const MINUTES_KEPT_FOR: Span = Span::days(2);
/// Far above what a vendor accepts, so that absurd amounts in held calls overflow no sum.
const LARGEST_SHARE: u64 = 10_000_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Spend,
    Duplicates,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Key,
    Run,
    Counterparty,
    /// In UTC.
    Day,
    /// For the last two days.
    Minute,
}

#[derive(Debug, Clone, Copy)]
pub struct TallyFilter {
    pub topic: Topic,
    pub by: Grouping,
    pub since: Time,
    pub until: Time,
    pub account: Option<AccountId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally {
    /// Empty for what had no key, no run or no counterparty.
    pub group: String,
    pub account: AccountId,
    pub measure: Measure,
    pub count: u64,
    pub amount: Option<Money>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    sheet: i64,
    at: Time,
    name: String,
    account: AccountId,
    measure: Measure,
    unit: (String, u8),
}

/// Changes to the count and the amount of each cell.
#[derive(Debug, Clone, Default)]
pub(super) struct Changes(BTreeMap<Cell, (i64, i64)>);

impl Grouping {
    const ALL: [Self; 5] = [Self::Key, Self::Run, Self::Counterparty, Self::Day, Self::Minute];

    /// These numbers are stored.
    fn sheet(self, topic: Topic) -> i64 {
        let by = match self {
            Self::Key => 0,
            Self::Run => 1,
            Self::Counterparty => 2,
            Self::Day => 3,
            Self::Minute => 4,
        };
        if topic == Topic::Spend { by } else { by + 10 }
    }

    fn start(self, at: Time) -> Time {
        let length = if self == Self::Minute { Span::minutes(1) } else { Span::days(1) };
        at - Span(at.0.rem_euclid(length.0))
    }
}

impl Changes {
    /// `sign` is -1 to take a share back.
    pub(super) fn add(&mut self, share: &Share, sign: i64) {
        let Share { account, measure, money, .. } = share.clone();
        let is_spend = matches!(measure, Measure::In | Measure::Out);
        let topic = if is_spend { Topic::Spend } else { Topic::Duplicates };
        let minor = money.as_ref().map_or(0, |money| money.minor.min(LARGEST_SHARE)).cast_signed();
        let unit = money.map(|money| (money.currency.to_string(), money.decimals));
        for by in Grouping::ALL {
            let at = by.start(share.at);
            let name = match by {
                Grouping::Key if share.key == KeyId::default() => String::new(),
                Grouping::Key => share.key.to_string(),
                Grouping::Run => share.run.clone().unwrap_or_default(),
                Grouping::Counterparty => share.counterparty.clone().unwrap_or_default(),
                Grouping::Day => at.timestamp().strftime("%Y-%m-%d").to_string(),
                Grouping::Minute => at.to_string(),
            };
            let (sheet, unit) = (by.sheet(topic), unit.clone().unwrap_or_default());
            let cell = self.0.entry(Cell { sheet, at, name, account, measure, unit }).or_default();
            *cell = (cell.0 + sign, cell.1 + sign * minor);
        }
    }
}

fn tally(mut row: Row) -> TxResult<Tally> {
    let (group, account, measure) = (row.take()?, row.take()?, from_json(row.take::<String>()?)?);
    let currency = row.take::<String>()?.parse().ok();
    let decimals = u8::try_from(row.take::<i64>()?).map_err(damaged)?;
    let (count, minor) = (row.take::<i64>()?.unsigned_abs(), row.take::<i64>()?.unsigned_abs());
    let amount = currency.map(|currency| Money { minor, currency, decimals });
    Ok(Tally { group, account, measure, count, amount })
}

impl Session<'_> {
    pub(super) fn save_changes(&mut self, changes: &Changes) -> TxResult<()> {
        let row = |(cell, (count, amount)): (&Cell, &(i64, i64))| {
            let Cell { sheet, at, name, account, measure, unit: (currency, decimals) } =
                cell.clone();
            let (measure, decimals) = (to_json(&measure)?, i64::from(decimals));
            Ok(values![sheet, at, name, account, measure, currency, decimals, *count, *amount]
                .to_vec())
        };
        let rows: Vec<Vec<Value>> = changes.0.iter().map(row).collect::<TxResult<_>>()?;
        let on_conflict = format!(
            "({CELL}) DO UPDATE
             SET count = tallies.count + excluded.count, amount = tallies.amount + excluded.amount"
        );
        self.upsert(&format!("tallies ({CELL}, count, amount)"), &rows, &on_conflict)
    }

    /// Days and minutes come in order. Other groups come largest first within each currency.
    pub fn tallies(
        &mut self,
        filter: TallyFilter,
        skip: usize,
        most: usize,
    ) -> TxResult<Vec<Tally>> {
        let TallyFilter { topic, by, since, until, account } = filter;
        let Conditions { sql, mut values } = Conditions::default()
            .and("sheet =", Some(by.sheet(topic)))
            .and("at >=", Some(by.start(since)))
            .and("at <", Some(until))
            .and("account_id =", account);
        let group = "name, account_id, measure, currency, decimals";
        let is_by_time = matches!(by, Grouping::Day | Grouping::Minute);
        let by_size = if is_by_time { "" } else { "currency DESC, decimals, 7 DESC, 6 DESC," };
        values.extend([most.into(), skip.into()]);
        let sql = format!(
            "SELECT {group}, CAST(sum(count) AS BIGINT), CAST(sum(amount) AS BIGINT) FROM tallies
             WHERE count > 0{sql} GROUP BY {group} ORDER BY {by_size} {group} LIMIT ?{} OFFSET ?{}",
            values.len() - 1,
            values.len()
        );
        self.db.query(&sql, &values)?.into_iter().map(tally).collect()
    }

    /// Sums by day and by key name nobody, and are kept. Returns the most that one sheet lost.
    pub(super) fn prune_tallies(&mut self, keep: Span, now: Time, most: usize) -> TxResult<u64> {
        let sql = format!(
            "DELETE FROM tallies WHERE ({CELL}) IN
             (SELECT {CELL} FROM tallies WHERE sheet = ?1 AND at < ?2 LIMIT ?3)"
        );
        let ages = [
            (Grouping::Run, keep),
            (Grouping::Counterparty, keep),
            (Grouping::Minute, MINUTES_KEPT_FOR),
        ];
        let mut lost = 0;
        for topic in [Topic::Spend, Topic::Duplicates] {
            for (by, keep) in ages {
                let pruned =
                    self.db.execute(&sql, values![by.sheet(topic), by.start(now - keep), most])?;
                lost = lost.max(pruned);
            }
        }
        Ok(lost)
    }
}
