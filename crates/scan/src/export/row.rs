//! What one row of the export says.

use std::sync::Arc;

use csv::StringRecord;
use onceward_core::{Invalid, Time};

use super::{
    amount::is_mangled,
    columns::{Column, Columns},
};
use crate::payment::{Names, Payment, Shown, Standing, Unit};

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub record: &'a StringRecord,
    pub columns: &'a Columns,
    pub line: u64,
}

impl<'a> Row<'a> {
    fn at(self, place: Option<usize>) -> &'a str {
        place.and_then(|place| self.record.get(place)).unwrap_or_default().trim()
    }

    pub(super) fn get(self, column: Column) -> &'a str {
        self.at(self.columns.place(column))
    }

    pub(super) fn cite(self, place: Option<usize>) -> String {
        let (title, value) =
            (self.columns.title(place).escape_debug(), self.at(place).replace('\r', ""));
        format!("line {}: {title} {:?}", self.line, format!("{value:.60}"))
    }

    pub(super) fn fault(self, column: Column, why: &str) -> Invalid {
        Invalid(format!("{} {why}", self.cite(self.columns.place(column))))
    }

    /// An empty row, a note or total below the table, or the header of a second export.
    pub(super) fn is_no_payment(self) -> bool {
        let (id, created) = (self.get(Column::Id), self.get(Column::Created));
        let is_undated = !created.contains(|c: char| c.is_ascii_digit());
        let is_a_charge = ["ch_", "py_", "pi_"].iter().any(|prefix| id.starts_with(prefix));
        let is_note = self.record.iter().filter(|cell| !cell.trim().is_empty()).nth(1).is_none();
        !is_a_charge && (is_undated || is_note)
    }

    pub(super) fn standing(self) -> Result<Standing, Invalid> {
        let status = self.get(Column::Status).to_ascii_lowercase().replace('_', " ");
        let is_uncaptured = || {
            let captured = self.get(Column::Captured);
            ["false", "no", "0", "falsch", "faux", "falso", "onwaar"]
                .iter()
                .any(|no| no.eq_ignore_ascii_case(captured))
        };
        Ok(match status.as_str() {
            "failed" | "blocked" => Standing::Failed,
            "requires confirmation" => Standing::Unattempted,
            "canceled"
            | "cancelled"
            | "incomplete"
            | "expired"
            | "requires payment method"
            | "requires action" => {
                // An intent has no charge until somebody tries to pay it.
                let id = self.get(Column::Id);
                let has_a_charge = !id.is_empty() && !id.starts_with("pi_");
                if has_a_charge || !self.get(Column::DeclineReason).is_empty() {
                    Standing::Failed
                } else {
                    Standing::Unattempted
                }
            }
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
    pub(super) fn mangled(self) -> Option<usize> {
        use Column::{Card, Customer, Description, Fingerprint, Invoice, TransferGroup};
        let named = [Customer, Card, Fingerprint, Description, Invoice, TransferGroup];
        let named = named.into_iter().filter_map(|column| self.columns.place(column));
        let mut places = named.chain(self.columns.metadata.iter().map(|(_, place)| *place));
        places.find(|place| is_mangled(self.at(Some(*place))))
    }

    /// Of no amount yet.
    pub(super) fn payment(self, facts: (Time, Arc<Unit>, Standing)) -> Payment {
        let names = Names {
            customer: self.get(Column::Customer),
            card: self.get(Column::Card),
            fingerprint: self.get(Column::Fingerprint),
            // `-` and `n/a` are nobody's.
            email: Some(self.get(Column::Email))
                .filter(|own| own.contains('@'))
                .unwrap_or_default(),
        };
        let shown = Shown {
            id: self.get(Column::Id),
            names,
            invoice: self.get(Column::Invoice),
            description: self.get(Column::Description),
            transfer_group: self.get(Column::TransferGroup),
        };
        let metadata = self.columns.metadata.iter();
        let metadata = metadata.map(|(key, place)| (key.as_str(), self.at(Some(*place))));
        Payment::new(facts, &shown, metadata)
    }
}
