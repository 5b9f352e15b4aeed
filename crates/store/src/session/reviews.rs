//! Review items.

use onceward_core::{ClaimId, Concern, Review, ReviewKind, Time, TxResult};

use super::{Conditions, Page, Paged, Session, from_json, to_json};
use crate::connection::{Row, values};

const CLOSE: &str =
    "UPDATE reviews SET resolution = ?3 WHERE payment = ?1 AND kind = ?2 AND resolution IS NULL";

#[derive(Debug, Clone, Default)]
pub struct ReviewFilter {
    pub cursor: Option<i64>,
    pub kind: Option<ReviewKind>,
    pub claim: Option<ClaimId>,
    pub with_resolved: bool,
}

fn review(mut row: Row) -> TxResult<Paged<Review>> {
    let (cursor, latest): (i64, Concern) = (row.take()?, from_json(row.take::<String>()?)?);
    let (count, resolution) = (row.take::<i64>()?.unsigned_abs(), row.take()?);
    let (granted_until, made) = (row.take()?, row.take()?);
    // A suspicion is raised before the vendor has named the payment.
    let latest = Concern { object: latest.object.or(made), ..latest };
    Ok(Paged { cursor, item: Review { latest, count, resolution, granted_until } })
}

impl Session<'_> {
    pub(super) fn save_concern(&mut self, concern: &Concern) -> TxResult<bool> {
        let row = values![concern.claim, concern.kind.as_str(), to_json(concern)?];
        let add = "UPDATE reviews SET count = count + 1, record = ?3
                   WHERE payment = ?1 AND kind = ?2 AND resolution IS NULL";
        let open = "INSERT INTO reviews (payment, kind, count, record) VALUES (?1, ?2, 1, ?3)
                    ON CONFLICT (payment, kind) DO UPDATE SET count = reviews.count + 1,
                        resolution = NULL, granted_until = NULL, record = excluded.record";
        Ok(!self.change(add, row)? && self.change(open, row)?)
    }

    pub(super) fn load_grant(
        &mut self,
        claim: ClaimId,
        kind: ReviewKind,
        now: Time,
    ) -> TxResult<bool> {
        let sql = "SELECT seq FROM reviews WHERE payment = ?1 AND kind = ?2 AND granted_until > ?3";
        Ok(self.one::<i64>(sql, values![claim, kind.as_str(), now])?.is_some())
    }

    /// Lets the next call that would raise this item pass, if it comes before `until`.
    pub fn grant(&mut self, claim: ClaimId, kind: ReviewKind, until: Option<Time>) -> TxResult<()> {
        let sql = "UPDATE reviews SET granted_until = ?3 WHERE payment = ?1 AND kind = ?2";
        self.run(sql, values![claim, kind.as_str(), until])
    }

    pub(super) fn save_resolution(
        &mut self,
        claim: ClaimId,
        kind: ReviewKind,
        how: &str,
    ) -> TxResult<()> {
        self.run(CLOSE, values![claim, kind.as_str(), how])
    }

    /// Closes the item, and says whether it was still open.
    pub fn resolve_review(
        &mut self,
        claim: ClaimId,
        kind: ReviewKind,
        how: &str,
    ) -> TxResult<bool> {
        self.change(CLOSE, values![claim, kind.as_str(), how])
    }

    pub fn reviews(&mut self, filter: &ReviewFilter, page: Page) -> TxResult<Vec<Paged<Review>>> {
        let which = if filter.with_resolved { "TRUE" } else { "resolution IS NULL" };
        let select = format!(
            "SELECT seq, record, count, resolution, granted_until,
                    (SELECT object FROM calls WHERE calls.id = reviews.payment)
             FROM reviews WHERE {which}"
        );
        let conditions = Conditions::default()
            .and("seq =", filter.cursor)
            .and("kind =", filter.kind.map(ReviewKind::as_str))
            .and("payment =", filter.claim);
        conditions.page(self.db, &select, page)?.into_iter().map(review).collect()
    }
}
