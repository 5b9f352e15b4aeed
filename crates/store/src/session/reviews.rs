//! Review items.

use onceward_core::{ClaimId, Concern, ItemId, Review, ReviewKind, TxResult};

use super::{Conditions, Page, Paged, Session, from_json, to_json};
use crate::connection::{Row, values};

const COLUMNS: &str = "record, item, payment, count, resolution, granted_until";

#[derive(Debug, Clone, Default)]
pub struct ReviewFilter {
    pub cursor: Option<i64>,
    pub kind: Option<ReviewKind>,
    pub claim: Option<ClaimId>,
    pub with_resolved: bool,
}

fn review(row: &mut Row) -> TxResult<Review> {
    let stored: Concern = from_json(row.take::<String>()?)?;
    let latest = Concern { item: row.take()?, claim: row.take()?, ..stored };
    let count = row.take::<i64>()?.unsigned_abs();
    Ok(Review { latest, count, resolution: row.take()?, granted_until: row.take()? })
}

fn listed(mut row: Row) -> TxResult<Paged<Review>> {
    let (cursor, mut item) = (row.take()?, review(&mut row)?);
    // A suspicion is raised before the vendor has named the payment.
    item.latest.object = item.latest.object.or(row.take()?);
    Ok(Paged { cursor, item })
}

impl Session<'_> {
    pub(super) fn load_review(
        &mut self,
        item: ItemId,
        kind: ReviewKind,
    ) -> TxResult<Option<Review>> {
        let sql = format!("SELECT {COLUMNS} FROM reviews WHERE item = ?1 AND kind = ?2");
        self.db.query(&sql, values![item, kind.as_str()])?.first_mut().map(review).transpose()
    }

    /// An upsert would use up a number each time, and people refer to items by theirs.
    pub(super) fn save_review(&mut self, review: &Review) -> TxResult<()> {
        let Review { latest, count, resolution, granted_until } = review;
        let (record, count) = (to_json(latest)?, i64::try_from(*count).unwrap_or(i64::MAX));
        let row = values![
            record,
            latest.item,
            latest.claim,
            count,
            resolution.clone(),
            *granted_until,
            latest.kind.as_str()
        ];
        let sql = match self.load_review(latest.item, latest.kind)? {
            Some(_) => format!(
                "UPDATE reviews SET ({COLUMNS}) = (?1, ?2, ?3, ?4, ?5, ?6) WHERE item = ?2 AND kind = ?7"
            ),
            None => {
                format!("INSERT INTO reviews ({COLUMNS}, kind) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)")
            }
        };
        self.run(&sql, row)
    }

    pub(super) fn save_resolution(
        &mut self,
        item: ItemId,
        kind: ReviewKind,
        how: &str,
    ) -> TxResult<()> {
        let sql = "UPDATE reviews SET resolution = ?3 WHERE item = ?1 AND kind = ?2 AND resolution IS NULL";
        self.run(sql, values![item, kind.as_str(), how])
    }

    pub fn reviews(&mut self, filter: &ReviewFilter, page: Page) -> TxResult<Vec<Paged<Review>>> {
        let which = if filter.with_resolved { "TRUE" } else { "resolution IS NULL" };
        let select = format!(
            "SELECT seq, {COLUMNS},
                    (SELECT object FROM calls WHERE calls.id = reviews.payment)
             FROM reviews WHERE {which}"
        );
        let conditions = Conditions::default()
            .and("seq =", filter.cursor)
            .and("kind =", filter.kind.map(ReviewKind::as_str))
            .and("payment =", filter.claim);
        conditions.page(self.db, &select, page)?.into_iter().map(listed).collect()
    }
}
