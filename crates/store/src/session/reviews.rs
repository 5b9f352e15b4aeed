//! Review items.

use onceward_core::{ClaimId, Concern, ItemId, Review, ReviewKind, Time, TxResult};

use super::{
    Conditions, Page, Paged, Session, from_json,
    rows::{Lookup, Trust},
    to_json,
};
use crate::{
    connection::{Row, Value, values},
    vault::Vault,
};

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

/// When an item that is about no claim was last of use. An open breaker still is.
fn idle_since(Review { latest, resolution, granted_until, .. }: &Review) -> Option<Time> {
    let is_tripped = latest.kind == ReviewKind::Breaker && resolution.is_none();
    (latest.claim.is_none() && !is_tripped)
        .then(|| granted_until.unwrap_or(latest.at).max(latest.at))
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ReviewOf(pub ItemId, pub ReviewKind);

impl Lookup for ReviewOf {
    type Found = Option<Review>;
    const SQL: &str = "SELECT record, item, payment, count, resolution, granted_until FROM reviews
                       WHERE item = ?1 AND kind = ?2";
    const TRUST: Trust = Trust::ForTransaction;

    fn values(&self) -> Vec<Value> {
        vec![self.0.into(), self.1.as_str().into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        rows.first_mut().map(review).transpose()
    }
}

impl Session<'_> {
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
            idle_since(review),
            latest.kind.as_str()
        ];
        let name = ReviewOf(latest.item, latest.kind);
        let sql = match self.look_up(&name)? {
            Some(_) => format!(
                "UPDATE reviews SET ({COLUMNS}, idle_since) = (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 WHERE item = ?2 AND kind = ?8"
            ),
            None => format!(
                "INSERT INTO reviews ({COLUMNS}, idle_since, kind) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
            ),
        };
        self.hold(name, || Some(review.clone()));
        self.run(&sql, row)
    }

    pub(super) fn save_resolution(
        &mut self,
        item: ItemId,
        kind: ReviewKind,
        how: &str,
    ) -> TxResult<()> {
        let open = self.look_up(&ReviewOf(item, kind))?.filter(|own| own.resolution.is_none());
        open.map_or(Ok(()), |open| {
            self.save_review(&Review { resolution: Some(how.into()), ..open })
        })
    }

    /// Items about a claim go with it. Returns how many of the others it looked at.
    pub(super) fn prune_reviews(&mut self, before: Time, most: usize) -> TxResult<u64> {
        let sql = format!("SELECT {COLUMNS} FROM reviews WHERE idle_since < ?1 LIMIT ?2");
        let mut rows = self.db.query(&sql, values![before, most])?;
        // The column is tested again, since another node may raise the item anew in between.
        let which = "item = ?1 AND kind = ?2 AND idle_since < ?3";
        for old in rows.iter_mut().map(review) {
            let (since, Concern { item, kind, .. }) =
                old.map(|old| (idle_since(&old), old.latest))?;
            if since.is_some_and(|since| since < before) {
                let sql = format!("DELETE FROM reviews WHERE {which}");
                self.run(&sql, values![item, kind.as_str(), before])?;
            } else {
                // The migration could not read the record, and left this to be set here.
                let sql = format!("UPDATE reviews SET idle_since = ?4 WHERE {which}");
                self.run(&sql, values![item, kind.as_str(), before, since])?;
            }
        }
        self.uncache::<ReviewOf>();
        Ok(rows.len() as u64)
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
        self.rows_of(&conditions.page(&select, page))?.into_iter().map(listed).collect()
    }
}
