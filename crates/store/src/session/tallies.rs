//! Sums by day, which reports read in place of the history. `roll_up` keeps them current.

use std::collections::BTreeMap;

use onceward_core::{
    AccountId, KeyId, Money, Span, Time, TxResult,
    spend::{Measure, Share},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Conditions, Session, from_json, to_json};
use crate::{
    batched::Batched,
    connection::{Row, damaged, values},
};

pub(super) const CELL: &str = "sheet, at, name, account_id, measure, currency, decimals";
const MINUTES_KEPT_FOR: Span = Span::days(2);
/// Far above what a vendor accepts, so that absurd amounts in held calls overflow no sum.
const LARGEST_SHARE: u64 = 10_000_000_000_000;

static ADD: Batched = Batched::insert(
    "tallies",
    &["sheet", "at", "name", "account_id", "measure", "currency", "decimals", "count", "amount"],
    7,
    "ON CONFLICT (sheet, at, name, account_id, measure, currency, decimals) DO UPDATE
     SET count = tallies.count + excluded.count, amount = tallies.amount + excluded.amount",
);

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
    pub(super) fn sheet(self, topic: Topic) -> i64 {
        let by = match self {
            Self::Key => 0,
            Self::Run => 1,
            Self::Counterparty => 2,
            Self::Day => 3,
            Self::Minute => 4,
        };
        if topic == Topic::Spend { by } else { by + 10 }
    }

    pub(super) fn start(self, at: Time) -> Time {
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

/// From an account, a measure, a currency and its decimals. It has no group, and counts nothing yet.
pub(super) fn blank_tally(row: &mut Row) -> TxResult<Tally> {
    let (account, measure) = (row.take()?, from_json(row.take::<String>()?)?);
    let currency = row.take::<String>()?.parse().ok();
    let decimals = u8::try_from(row.take::<i64>()?).map_err(damaged)?;
    let amount = currency.map(|currency| Money { minor: 0, currency, decimals });
    Ok(Tally { group: String::new(), account, measure, count: 0, amount })
}

impl Tally {
    pub(super) fn of(&self, group: String, count: i64, minor: i64) -> Self {
        let amount = self.amount.as_ref().map(|own| own.with_minor(minor.unsigned_abs()));
        Self { group, count: count.unsigned_abs(), amount, ..self.clone() }
    }
}

impl TallyFilter {
    pub(super) fn conditions(self) -> Conditions {
        Conditions::default()
            .and("sheet =", Some(self.by.sheet(self.topic)))
            .and("at >=", Some(self.by.start(self.since)))
            .and("at <", Some(self.until))
            .and("account_id =", self.account)
    }
}

impl Session<'_> {
    pub(super) fn save_changes(&mut self, changes: &Changes) -> TxResult<()> {
        let mut cells = Vec::new();
        for (cell, (count, amount)) in &changes.0 {
            let Cell { sheet, at, name, account, measure, unit: (currency, decimals) } =
                cell.clone();
            let (measure, decimals) = (to_json(&measure)?, i64::from(decimals));
            let row =
                values![sheet, at, name, account, measure, currency, decimals, *count, *amount];
            cells.extend_from_slice(row);
        }
        self.write(&ADD, &cells)
    }

    /// Days and minutes come in order. Other groups come largest first within each currency.
    pub fn tallies(
        &mut self,
        filter: TallyFilter,
        skip: usize,
        most: usize,
    ) -> TxResult<Vec<Tally>> {
        let by_size = match filter.by {
            Grouping::Run | Grouping::Counterparty => {
                return self.tallies_by_name(filter, skip, most);
            }
            Grouping::Key => "currency DESC, decimals, 7 DESC, 6 DESC,",
            Grouping::Day | Grouping::Minute => "",
        };
        let Conditions { sql, mut values } = filter.conditions();
        let group = "name, account_id, measure, currency, decimals";
        values.extend([most.into(), skip.into()]);
        let sql = format!(
            "SELECT {group}, CAST(sum(count) AS BIGINT), CAST(sum(amount) AS BIGINT) FROM tallies
             WHERE count > 0{sql} GROUP BY {group} ORDER BY {by_size} {group} LIMIT ?{} OFFSET ?{}",
            values.len() - 1,
            values.len()
        );
        let tally = |mut row: Row| {
            let group = row.take()?;
            Ok(blank_tally(&mut row)?.of(group, row.take()?, row.take()?))
        };
        self.db.query(&sql, &values)?.into_iter().map(tally).collect()
    }

    /// Sums by day and by key name nobody, and are kept. Returns the most that one sheet lost.
    pub(super) fn prune_tallies(&mut self, keep: Span, now: Time, most: usize) -> TxResult<u64> {
        let sql = format!(
            "DELETE FROM tallies WHERE ({CELL}) IN
             (SELECT {CELL} FROM tallies WHERE sheet = ?1 AND at < ?2 LIMIT ?3)"
        );
        let pages = "DELETE FROM tally_pages WHERE seq IN
                     (SELECT seq FROM tally_pages WHERE sheet = ?1 AND at < ?2 LIMIT ?3)";
        let ages = [
            (Grouping::Run, keep),
            (Grouping::Counterparty, keep),
            (Grouping::Minute, MINUTES_KEPT_FOR),
        ];
        let mut lost = 0;
        for topic in [Topic::Spend, Topic::Duplicates] {
            for (by, keep) in ages {
                let old = values![by.sheet(topic), by.start(now - keep), most];
                lost = lost.max(self.db.execute(&sql, old)?).max(self.db.execute(pages, old)?);
            }
        }
        Ok(lost)
    }
}
