//! The ledger's entries, and the running totals that are derived from them.

use onceward_core::{
    AccountId, Action, ClaimId, Currency, Digest, Direction, Entry, Holder, Meter, StoreError,
    Time, Totals, TxResult,
};

use super::{
    Session,
    codec::{pack, unpack},
};
use crate::connection::{Row, Value, damaged, values};

const METER: &str = "holder, ends_at, starts_at, currency, direction, counterparty";

impl From<Holder> for Value {
    fn from(holder: Holder) -> Self {
        match holder {
            Holder::Key(id) => id.into(),
            Holder::Account(id) => id.into(),
        }
    }
}

fn meter_values(meter: &Meter) -> [Value; 6] {
    [
        meter.holder.into(),
        meter.until.into(),
        meter.from.into(),
        meter.currency.as_ref().map_or("", Currency::as_str).into(),
        meter.direction.map_or("", Direction::as_str).into(),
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

impl Session<'_> {
    pub(super) fn load_entries(
        &mut self,
        account: AccountId,
        subject: ClaimId,
    ) -> TxResult<Vec<Entry>> {
        if let Some(entries) = self.prefetched_entries.get(&(account, subject)) {
            return Ok(entries.clone());
        }
        let sql =
            "SELECT subject, action, record FROM ledger WHERE account_id = ?1 AND subject = ?2";
        self.db.query(sql, values![account, subject])?.iter_mut().map(entry).collect()
    }

    pub(super) fn save_entry(&mut self, account: AccountId, entry: &Entry) -> TxResult<()> {
        let sql = "INSERT INTO ledger (account_id, subject, payment, send, action, record)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        let action: i64 = match entry.action {
            Action::Reserve => 0,
            Action::Post => 1,
            Action::Reprice => 2,
            Action::Void => 3,
        };
        self.prefetched_entries.remove(&(account, entry.subject));
        let own = &entry.reservation;
        self.run(
            sql,
            values![account, entry.subject, own.claim, i64::from(own.send), action, pack(own)?],
        )
    }

    pub(super) fn load_total(&mut self, meter: &Meter) -> TxResult<u64> {
        if let Some((total, _)) = self.totals.get(meter) {
            return Ok(*total);
        }
        let stored: Option<i64> = self.one(
            &format!("SELECT total FROM totals WHERE ({METER}) = (?1, ?2, ?3, ?4, ?5, ?6)"),
            &meter_values(meter),
        )?;
        let total = u64::try_from(stored.unwrap_or(0)).map_err(damaged)?;
        self.totals.insert(meter.clone(), (total, false));
        Ok(total)
    }

    pub(super) fn save_total(&mut self, meter: &Meter, total: u64) -> TxResult<()> {
        i64::try_from(total)
            .map_err(|_| StoreError::Lasting("a running total is too large to store".into()))?;
        self.totals.insert(meter.clone(), (total, true));
        Ok(())
    }

    /// Writes each changed total once, however many jobs changed it.
    pub(crate) fn flush(&mut self) -> TxResult<()> {
        let sql = &format!(
            "INSERT INTO totals ({METER}, total) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT ({METER}) DO UPDATE SET total = excluded.total"
        );
        for (meter, (total, is_changed)) in std::mem::take(&mut self.totals) {
            if is_changed {
                let total = i64::try_from(total).map_err(damaged)?;
                self.run(sql, &[meter_values(&meter).as_slice(), &[total.into()]].concat())?;
            }
        }
        Ok(())
    }

    /// A key's or an account's totals for periods that end after `after`.
    pub fn totals_of(&mut self, holder: Holder, after: Time) -> TxResult<Totals> {
        self.flush()?;
        let sql = "SELECT starts_at, ends_at, currency, direction, counterparty, total FROM totals
                   WHERE holder = ?1 AND ends_at > ?2";
        let total = |mut row: Row| {
            let meter = Meter {
                holder,
                from: row.take()?,
                until: row.take()?,
                currency: row.take::<String>()?.parse().ok(),
                direction: row.take::<String>()?.parse().ok(),
                counterparty: row.take::<Vec<u8>>()?.try_into().ok().map(Digest),
            };
            Ok((meter, u64::try_from(row.take::<i64>()?).map_err(damaged)?))
        };
        self.db.query(sql, values![holder, after])?.into_iter().map(total).collect()
    }
}
