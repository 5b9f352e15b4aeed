//! Turns the export's rows into payments.

use csv::StringRecord;
use onceward_core::{Invalid, Span, Time};

use super::{
    Options,
    amount::{self, is_mangled},
    columns::{Column, Columns},
    date,
    habit::Habit,
};
use crate::{
    history::{Fields, History, Payer, Payment, Shown, Standing, Unit},
    limits,
};

const EXPORT_AGAIN: &str = "export the payments again, and scan the file as Stripe wrote it";

pub(super) struct Rows {
    columns: Columns,
    reading: Reading,
}

struct Reading {
    skip_mangled: bool,
    history: History,
    amounts: Habit<u64>,
    times: Habit<Time>,
}

#[derive(Clone, Copy)]
struct Row<'a> {
    record: &'a StringRecord,
    columns: &'a Columns,
    line: u64,
}

impl<'a> Row<'a> {
    fn at(self, place: Option<usize>) -> &'a str {
        place.and_then(|place| self.record.get(place)).unwrap_or_default().trim()
    }

    fn get(self, column: Column) -> &'a str {
        self.at(self.columns.place(column))
    }

    fn cite(self, place: Option<usize>) -> String {
        let (title, value) = (self.columns.title(place).escape_debug(), self.at(place));
        format!("line {}: {title} {:?}", self.line, format!("{value:.60}"))
    }

    fn fault(self, column: Column, why: &str) -> Invalid {
        Invalid(format!("{} {why}", self.cite(self.columns.place(column))))
    }

    /// An empty row, a note or total below the table, or the header of a second export.
    fn is_no_payment(self) -> bool {
        let (id, created) = (self.get(Column::Id), self.get(Column::Created));
        let is_undated = !created.contains(|c: char| c.is_ascii_digit());
        let is_a_charge = ["ch_", "py_", "pi_"].iter().any(|prefix| id.starts_with(prefix));
        let is_note = self.record.iter().filter(|cell| !cell.trim().is_empty()).nth(1).is_none();
        !is_a_charge && (is_undated || is_note)
    }

    fn standing(self) -> Result<Standing, Invalid> {
        let status = self.get(Column::Status).to_ascii_lowercase().replace('_', " ");
        let is_uncaptured = || {
            let captured = self.get(Column::Captured);
            ["false", "no", "0", "falsch", "faux", "falso", "onwaar"]
                .iter()
                .any(|no| no.eq_ignore_ascii_case(captured))
        };
        Ok(match status.as_str() {
            "failed"
            | "blocked"
            | "canceled"
            | "cancelled"
            | "incomplete"
            | "expired"
            | "requires payment method"
            | "requires confirmation"
            | "requires action" => Standing::Failed,
            // Where the file has the refunded amount, that decides whether any is left.
            "refunded" | "reversed" if self.get(Column::Refunded).is_empty() => Standing::Refunded,
            "uncaptured" | "requires capture" => Standing::Reserved,
            "paid" | "succeeded" | "pending" | "processing" | "refunded" | "reversed"
            | "partially refunded" | "partial refund" | "refund pending" | "disputed" => {
                if is_uncaptured() {
                    Standing::Reserved
                } else {
                    Standing::Taken
                }
            }
            _ => {
                let why = "is not a status such as Paid, Failed or Refunded; correct the row";
                return Err(self.fault(Column::Status, why));
            }
        })
    }

    /// The first compared value that has lost digits.
    fn mangled(self) -> Option<usize> {
        use Column::{Card, Customer, Description, Invoice, TransferGroup};
        let named = [Customer, Card, Description, Invoice, TransferGroup];
        let named = named.into_iter().filter_map(|column| self.columns.place(column));
        let mut places = named.chain(self.columns.metadata.iter().map(|(_, place)| *place));
        places.find(|place| is_mangled(self.at(Some(*place))))
    }

    fn payer(self) -> Option<Payer> {
        let card = self.get(Column::Card);
        let guest = if card.is_empty() { self.get(Column::Email) } else { card };
        Payer::of(self.get(Column::Customer), guest)
    }

    fn fields(self) -> Fields {
        let shown = Shown {
            description: self.get(Column::Description),
            card: self.get(Column::Card),
            invoice: self.get(Column::Invoice),
            transfer_group: self.get(Column::TransferGroup),
        };
        let metadata = self.columns.metadata.iter();
        Fields::new(&shown, metadata.map(|(key, place)| (key.as_str(), self.at(Some(*place)))))
    }
}

impl Rows {
    pub(super) fn new(columns: Columns, options: Options) -> Self {
        let mut history = History::default();
        history.since = options.since;
        let reading = Reading {
            skip_mangled: options.skip_mangled,
            history,
            amounts: Habit::new(options.decimal_mark.map(|mark| mark as usize)),
            times: Habit::new(options.date_order.map(|order| order as usize)),
        };
        Self { columns, reading }
    }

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
        if record.iter().skip(self.columns.titles.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(Invalid(format!(
                "line {line} has more cells than the header; put quotes round a value that holds \
                 the separator"
            )));
        }
        self.reading.add(row)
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
        Ok(history.arranged())
    }
}

impl Reading {
    fn add(&mut self, row: Row<'_>) -> Result<(), Invalid> {
        let standing = row.standing()?;
        let unit = self.history.unit(row.get(Column::Currency));
        let unit = unit.map_err(|why| row.fault(Column::Currency, &why.0))?;
        let (id, mangled) =
            (row.get(Column::Id), row.mangled().filter(|_| standing != Standing::Failed));
        if standing != Standing::Failed && (id.is_empty() || is_mangled(id)) {
            return Err(row.fault(Column::Id, &format!("is not a payment's id; {EXPORT_AGAIN}")));
        }
        if mangled.is_some() && !self.skip_mangled {
            return Err(Invalid(format!(
                "{} has lost digits in a spreadsheet, so different orders may look alike; \
                 {EXPORT_AGAIN}, or give --skip-mangled to leave such payments uncompared",
                row.cite(mangled)
            )));
        }
        let has_refund = !matches!(row.get(Column::Refunded), "" | "-");
        let payment = Payment {
            id: id.into(),
            at: self.time(row)?,
            payer: row.payer().filter(|_| mangled.is_none()),
            amount: self.amount(row, Column::Amount, &unit)?,
            refunded: if has_refund { self.amount(row, Column::Refunded, &unit)? } else { 0 },
            unit,
            status: standing,
            fields: row.fields(),
        };
        self.history.payments.push(payment);
        Ok(())
    }

    fn time(&mut self, row: Row<'_>) -> Result<Time, Invalid> {
        let column = Column::Created;
        let (readings, owner) = (date::readings(row.get(column)), self.history.payments.len());
        let time =
            self.times.read(readings, (owner, column), || row.cite(row.columns.place(column)));
        time.ok_or_else(|| match readings {
            [None, None] => row.fault(
                column,
                &format!(
                    "is not a date with a time of day, as 2026-07-10 18:37:41; {EXPORT_AGAIN}"
                ),
            ),
            _ => row.fault(column, "does not fit --date-order; give the other order"),
        })
    }

    fn amount(&mut self, row: Row<'_>, column: Column, unit: &Unit) -> Result<u64, Invalid> {
        let (readings, owner) =
            (amount::readings(row.get(column), unit), self.history.payments.len());
        let minor =
            self.amounts.read(readings, (owner, column), || row.cite(row.columns.place(column)));
        minor.ok_or_else(|| match readings {
            [None, None] => {
                let example = unit.money(123_450);
                row.fault(column, &format!("is not an amount such as {example}; {EXPORT_AGAIN}"))
            }
            _ => row.fault(column, "does not fit --decimal-mark; give the other mark"),
        })
    }

    fn settled(self) -> Result<History, Invalid> {
        let Self { mut history, amounts, times, .. } = self;
        let times = times.settled().map_err(|place| {
            Invalid(format!(
                "{place} may have its day or its month first; give --date-order dmy or \
                 --date-order mdy"
            ))
        })?;
        let amounts = amounts.settled().map_err(|place| {
            Invalid(format!(
                "{place} may have a decimal mark or a thousands separator; give --decimal-mark \
                 point or --decimal-mark comma"
            ))
        })?;
        for ((owner, _), time) in times {
            history.payments.get_mut(owner).into_iter().for_each(|payment| payment.at = time);
        }
        for ((owner, column), minor) in amounts {
            match history.payments.get_mut(owner) {
                Some(payment) if column == Column::Amount => payment.amount = minor,
                Some(payment) => payment.refunded = minor,
                None => {}
            }
        }
        Ok(history)
    }
}
