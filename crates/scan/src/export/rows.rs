//! Turns the export's rows into payments. An odd row is counted and named, and the rest go on.

use std::collections::BTreeSet;

use csv::StringRecord;
use onceward_core::{Invalid, Span, Time};

use super::{
    Options,
    amount::{self, is_mangled},
    columns::{Column, Columns},
    date,
    habit::{Habit, Readings, Unsettled},
    row::Row,
};
use crate::{
    History, limits,
    payment::{Payment, Unit},
};

const EXPORT_AGAIN: &str = "export the payments again, and scan the file as Stripe wrote it";
const TWO_DATES: &str =
    "may have its day or its month first; give --date-order dmy or --date-order mdy";
const TWO_AMOUNTS: &str = "may have a decimal mark or a thousands separator; give --decimal-mark \
    point or --decimal-mark comma";
/// Values that read in two ways are odd rows up to one in so many. More need an option.
const FEW_AMBIGUOUS: usize = 20;

pub(super) struct Rows {
    columns: Columns,
    reading: Reading,
}

struct Reading {
    history: History,
    amounts: Habit<u64>,
    times: Habit<Time>,
}

impl Rows {
    pub(super) fn new(columns: Columns, options: Options) -> Self {
        let mut history = History::default();
        history.since = options.since;
        let reading = Reading {
            history,
            amounts: Habit::new(options.decimal_mark.map(|mark| mark as usize)),
            times: Habit::new(options.date_order.map(|order| order as usize)),
        };
        Self { columns, reading }
    }

    pub(super) fn looks_like_a_payment(&self, record: &StringRecord) -> bool {
        let row = Row { record, columns: &self.columns, line: 0 };
        row.standing().is_ok() && date::readings(row.get(Column::Created)) != [None; 2]
    }

    /// Only a header can be wrong enough for an error.
    pub(super) fn add(&mut self, record: &StringRecord, line: u64) -> Result<(), Invalid> {
        let row = Row { record, columns: &self.columns, line };
        if row.is_no_payment() {
            // A second export, pasted below the first, may have other columns.
            let columns = Columns::of(record);
            if columns.missing().is_empty() {
                self.columns = columns;
            }
            return self.columns.check();
        }
        if let Err(why) = self.reading.add(row) {
            self.reading.history.odd_rows.add(why);
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<History, Invalid> {
        let mut history = self.reading.settled()?;
        if self.columns.metadata.is_empty() && self.columns.place(Column::Description).is_none() {
            history.gaps.push(limits::NO_DETAILS.into());
        }
        let is_on_the_minute = |payment: &Payment| payment.at.0 % Span::minutes(1).0 == 0;
        if history.payments.len() > 1 && history.payments.iter().all(is_on_the_minute) {
            history.gaps.push(limits::NO_SECONDS.into());
        }
        history.arranged()
    }
}

impl Reading {
    fn add(&mut self, row: Row<'_>) -> Result<(), Invalid> {
        if row.record.iter().skip(row.columns.titles.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(Invalid(format!(
                "line {} has more cells than the header; put quotes round a value that holds the \
                 separator",
                row.line
            )));
        }
        let standing = row.standing()?;
        let unit = self.history.unit(row.get(Column::Currency));
        let unit = unit.map_err(|why| row.fault(Column::Currency, &why.0))?;
        let times = date::readings(row.get(Column::Created));
        let sums = [Column::Amount, Column::Refunded].map(|column| match row.get(column) {
            "" | "-" if column == Column::Refunded => (column, [Some(0); 2]),
            text => (column, amount::readings(text, &unit)),
        });
        let at = self.time(row, times)?;
        let [amount, refunded] = sums.map(|sum| self.amount(row, sum, &unit));
        let mut payment = row.payment((at, unit, standing));
        (payment.amount, payment.refunded) = (amount?, refunded?);
        let id = row.get(Column::Id);
        if payment.succeeded() && (id.is_empty() || is_mangled(id)) {
            return Err(row.fault(Column::Id, &format!("is not a payment's id; {EXPORT_AGAIN}")));
        }

        let owner = |column| ((self.history.payments.len(), column), row.line);
        let cite = |column| move || row.cite(row.columns.place(column));
        self.times.note(times, owner(Column::Created), cite(Column::Created));
        for (column, readings) in sums {
            self.amounts.note(readings, owner(column), cite(column));
        }
        let mangled = row.mangled();
        payment.payer = payment.payer.filter(|_| mangled.is_none());
        let is_odd = mangled.is_some() && payment.succeeded();
        self.history.payments.push(payment);
        if is_odd {
            return Err(Invalid(format!(
                "{} has lost digits in a spreadsheet, so different orders may look alike; \
                 {EXPORT_AGAIN}",
                row.cite(mangled)
            )));
        }
        Ok(())
    }

    fn time(&self, row: Row<'_>, readings: Readings<Time>) -> Result<Time, Invalid> {
        let why = || match readings {
            [None, None] => {
                format!("is not a date with a time of day, as 2026-07-10 18:37:41; {EXPORT_AGAIN}")
            }
            _ => "does not fit --date-order; give the other order".to_owned(),
        };
        self.times.read(readings).ok_or_else(|| row.fault(Column::Created, &why()))
    }

    fn amount(
        &self,
        row: Row<'_>,
        (column, readings): (Column, Readings<u64>),
        unit: &Unit,
    ) -> Result<u64, Invalid> {
        let why = || match readings {
            [None, None] => {
                format!("is not an amount such as {}; {EXPORT_AGAIN}", unit.money(123_450))
            }
            _ => "does not fit --decimal-mark; give the other mark".to_owned(),
        };
        self.amounts.read(readings).ok_or_else(|| row.fault(column, &why()))
    }

    fn settled(self) -> Result<History, Invalid> {
        let Self { mut history, amounts, times } = self;
        let mut unread = BTreeSet::new();
        match times.settled() {
            Ok(times) => times.for_each(|((owner, _), time)| {
                history.payments.get_mut(owner).into_iter().for_each(|own| own.at = time);
            }),
            Err(open) => set_aside(open, TWO_DATES, &mut history, &mut unread)?,
        }
        match amounts.settled() {
            Ok(amounts) => {
                amounts.for_each(|((owner, column), minor)| match history.payments.get_mut(owner) {
                    Some(payment) if column == Column::Amount => payment.amount = minor,
                    Some(payment) => payment.refunded = minor,
                    None => {}
                })
            }
            Err(open) => set_aside(open, TWO_AMOUNTS, &mut history, &mut unread)?,
        }
        let mut owners = 0..;
        history.payments.retain(|_| owners.next().is_some_and(|own| !unread.contains(&own)));
        Ok(history)
    }
}

/// Adds their owners to `unread`, or refuses the file if they are more than a few.
fn set_aside<T>(
    Unsettled { mut open, example }: Unsettled<T>,
    why: &str,
    history: &mut History,
    unread: &mut BTreeSet<usize>,
) -> Result<(), Invalid> {
    open.dedup_by_key(|own| own.owner.0);
    if open.len() > history.payments.len().div_ceil(FEW_AMBIGUOUS) {
        return Err(Invalid(format!("{example} {why}")));
    }
    let mut example = Some(example);
    for own in open {
        let place = example.take().unwrap_or_else(|| format!("line {}: a value", own.line));
        if unread.insert(own.owner.0) {
            history.odd_rows.add(Invalid(format!("{place} {why}")));
        }
    }
    Ok(())
}
