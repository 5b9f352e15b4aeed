//! Review items.

use onceward_core::{Concern, PaymentId, Review, ReviewKind, TxResult};

use super::{Conditions, Page, Paged, Session, from_json, to_json};
use crate::connection::{Row, values};

#[derive(Debug, Clone, Default)]
pub struct ReviewFilter {
    pub cursor: Option<i64>,
    pub kind: Option<ReviewKind>,
    pub payment: Option<PaymentId>,
    pub with_resolved: bool,
}

fn review(mut row: Row) -> TxResult<Paged<Review>> {
    let (cursor, latest) = (row.take()?, from_json(row.take::<String>()?)?);
    let (count, resolution) = (row.take::<i64>()?.unsigned_abs(), row.take()?);
    Ok(Paged { cursor, item: Review { latest, count, resolution } })
}

impl Session<'_> {
    pub(super) fn save_concern(&mut self, concern: &Concern) -> TxResult<()> {
        let sql = "INSERT INTO reviews (payment, kind, count, record) VALUES (?1, ?2, 1, ?3)
                   ON CONFLICT (payment, kind) DO UPDATE
                   SET count = reviews.count + 1, resolution = NULL, record = excluded.record";
        self.run(sql, values![concern.payment, concern.kind.as_str(), to_json(concern)?])
    }

    pub(super) fn save_resolution(
        &mut self,
        payment: PaymentId,
        kind: ReviewKind,
        how: &str,
    ) -> TxResult<bool> {
        let sql = "UPDATE reviews SET resolution = ?3 WHERE payment = ?1 AND kind = ?2 AND resolution IS NULL";
        Ok(self.db.execute(sql, values![payment, kind.as_str(), how])? > 0)
    }

    pub fn reviews(&mut self, filter: &ReviewFilter, page: Page) -> TxResult<Vec<Paged<Review>>> {
        let which = if filter.with_resolved { "TRUE" } else { "resolution IS NULL" };
        let select = format!("SELECT seq, record, count, resolution FROM reviews WHERE {which}");
        let conditions = Conditions::default()
            .and("seq =", filter.cursor)
            .and("kind =", filter.kind.map(ReviewKind::as_str))
            .and("payment =", filter.payment);
        conditions.page(self.db, &select, page)?.into_iter().map(review).collect()
    }
}
