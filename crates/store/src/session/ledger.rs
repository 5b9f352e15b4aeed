//! The ledger's entries, and the running totals that are derived from them.

use onceward_core::{
    AccountId, Action, ClaimId, Counts, Currency, Digest, Direction, Entry, Holder, Meter,
    StoreError, Time, Totals, TxResult,
};

use super::{
    Session,
    codec::{pack, unpack},
    rows::{Lookup, Trust},
};
use crate::{
    batched::Batched,
    connection::{Row, Value, damaged, values},
    vault::Vault,
};

pub(super) const METER: &str = "holder, ends_at, starts_at, currency, direction, counterparty";
/// Ends the `direction` of a total that counts what is paid.
const PAID: &str = " paid";
/// In entries.
const LONG: usize = 16;

static APPEND: Batched = Batched::insert(
    "ledger",
    &["account_id", "subject", "payment", "send", "action", "record"],
    0,
    "",
);

impl From<Holder> for Value {
    fn from(holder: Holder) -> Self {
        match holder {
            Holder::Key(id) => id.into(),
            Holder::Account(id) => id.into(),
        }
    }
}

/// Reads a total's period, currency and direction. It names no counterparty.
pub(super) fn meter(holder: Holder, row: &mut Row) -> TxResult<Meter> {
    let (from, until, currency) = (row.take()?, row.take()?, row.take::<String>()?.parse().ok());
    let what = row.take::<String>()?;
    let (direction, counts) =
        what.strip_suffix(PAID).map_or((&*what, Counts::Strict), |rest| (rest, Counts::Paid));
    let direction = direction.parse().ok();
    Ok(Meter { holder, from, until, currency, direction, counterparty: None, counts })
}

fn meter_values(meter: &Meter) -> [Value; 6] {
    let counts = if meter.counts == Counts::Paid { PAID } else { "" };
    [
        meter.holder.into(),
        meter.until.into(),
        meter.from.into(),
        meter.currency.as_ref().map_or("", Currency::as_str).into(),
        format!("{}{counts}", meter.direction.map_or("", Direction::as_str)).into(),
        meter.counterparty.map_or(Vec::new(), |digest| digest.0.into()).into(),
    ]
}

pub(super) fn entry(row: &mut Row) -> TxResult<Entry> {
    let subject = row.take()?;
    let action = match row.take::<i64>()? {
        0 => Action::Reserve,
        1 => Action::Post,
        2 => Action::Reprice,
        3 => Action::Void,
        other => return Err(damaged(format!("a ledger entry has the action {other}"))),
    };
    Ok(Entry { subject, action, reservation: unpack(row.take::<Vec<u8>>()?)? })
}

/// A subject.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct BookOf(pub AccountId, pub ClaimId);

/// The entries of a subject's reservations that are not void.
///
/// Most subjects are read from the ledger. One that goes on after a void, or grows long, is also kept
/// whole in `live_entries`, so that its next attempt does not read all of its earlier ones.
#[derive(Clone, Default)]
pub(super) struct Book {
    pub entries: Vec<Entry>,
    is_kept_whole: bool,
}

impl Book {
    fn add(&mut self, entry: Entry) {
        if entry.action == Action::Void {
            self.entries.retain(|own| own.send() != entry.send());
            self.is_kept_whole = true;
        } else {
            self.entries.push(entry);
            self.is_kept_whole |= self.entries.len() > LONG;
        }
    }
}

impl Lookup for BookOf {
    type Found = Book;
    const SQL: &str = "
        SELECT subject, action, record FROM ledger WHERE account_id = ?1 AND subject =
            CASE WHEN EXISTS (SELECT 1 FROM live_entries WHERE subject = ?2) THEN NULL ELSE ?2 END
        UNION ALL SELECT NULL, NULL, record FROM live_entries WHERE subject = ?2 AND account_id = ?1";
    const TRUST: Trust = Trust::WhileCached;

    fn values(&self) -> Vec<Value> {
        vec![self.0.into(), self.1.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Book> {
        if let [Row(columns)] = rows.as_slice()
            && let [Value::Null, _, Value::Blob(record)] = columns.as_slice()
        {
            return Ok(Book { entries: unpack(record)?, is_kept_whole: true });
        }
        let entries = Entry::without_void(rows.iter_mut().map(entry).collect::<TxResult<_>>()?);
        Ok(Book { is_kept_whole: entries.len() < rows.len() || entries.len() > LONG, entries })
    }

    fn is_small(book: &Book) -> bool {
        book.entries.len() <= LONG
    }
}

impl Lookup for Meter {
    type Found = u64;
    const SQL: &str =
        "SELECT total FROM totals WHERE holder = ?1 AND ends_at = ?2 AND starts_at = ?3
                       AND currency = ?4 AND direction = ?5 AND counterparty = ?6";
    const TRUST: Trust = Trust::ForTransaction;

    fn values(&self) -> Vec<Value> {
        meter_values(self).into()
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<u64> {
        rows.first_mut().map_or(Ok(0), |row| u64::try_from(row.take::<i64>()?).map_err(damaged))
    }
}

impl Session<'_> {
    pub(super) fn save_entry(&mut self, account: AccountId, entry: &Entry) -> TxResult<()> {
        self.add_to_book(BookOf(account, entry.subject), entry.clone())?;
        let action: i64 = match entry.action {
            Action::Reserve => 0,
            Action::Post => 1,
            Action::Reprice => 2,
            Action::Void => 3,
        };
        let own = &entry.reservation;
        self.write(
            &APPEND,
            values![account, entry.subject, own.claim, i64::from(own.send), action, pack(own)?],
        )
    }

    fn add_to_book(&mut self, name: BookOf, entry: Entry) -> TxResult<()> {
        if !self.is_unsaved(&name) {
            let mut book = self.look_up(&name)?;
            if !book.is_kept_whole {
                book.add(entry);
                self.hold(name, || book);
                return Ok(());
            }
            *self.unsaved(name.clone()) = book;
        }
        self.unsaved(name).add(entry);
        Ok(())
    }

    /// The ledger still has all that it held.
    pub(crate) fn forget_book(&mut self, subject: ClaimId) -> TxResult<()> {
        self.run("DELETE FROM live_entries WHERE subject = ?1", values![subject])
    }

    pub(super) fn save_total(&mut self, meter: &Meter, total: u64) -> TxResult<()> {
        i64::try_from(total)
            .map_err(|_| StoreError::Lasting("a running total is too large to store".into()))?;
        *self.unsaved(meter.clone()) = total;
        Ok(())
    }

    pub(super) fn flush_ledger(&mut self) -> TxResult<()> {
        let sql = &format!(
            "INSERT INTO totals ({METER}, total) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT ({METER}) DO UPDATE SET total = excluded.total"
        );
        for (meter, total) in self.take_unsaved::<Meter>() {
            let total = i64::try_from(total).map_err(damaged)?;
            self.run(sql, &[meter_values(&meter).as_slice(), &[total.into()]].concat())?;
        }
        let sql = "INSERT INTO live_entries (subject, account_id, record) VALUES (?1, ?2, ?3)
                   ON CONFLICT (subject) DO UPDATE SET record = excluded.record";
        for (BookOf(account, subject), book) in self.take_unsaved() {
            self.run(sql, values![subject, account, pack(&book.entries)?])?;
        }
        Ok(())
    }

    /// A key's or an account's totals for periods that end after `after`.
    pub fn totals_of(&mut self, holder: Holder, after: Time) -> TxResult<Totals> {
        self.flush_ledger()?;
        let sql = "SELECT starts_at, ends_at, currency, direction, counterparty, total FROM totals
                   WHERE holder = ?1 AND ends_at > ?2";
        let total = |mut row: Row| {
            let whole = meter(holder, &mut row)?;
            let counterparty = row.take::<Vec<u8>>()?.try_into().ok().map(Digest);
            let meter = Meter { counterparty, ..whole };
            Ok((meter, u64::try_from(row.take::<i64>()?).map_err(damaged)?))
        };
        self.db.query(sql, values![holder, after])?.into_iter().map(total).collect()
    }
}
