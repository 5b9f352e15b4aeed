//! Reads that differ only in their values go as one statement, which costs both ends far less.

use std::collections::HashMap;

use onceward_core::TxResult;

use crate::connection::{Row, Statement, Value, damaged};

/// Fewer are sent as they are.
const LEAST: usize = 4;

pub(super) struct Gathered {
    pub statements: Vec<Statement>,
    /// For each statement, the places of the reads that it stands for.
    places: Vec<Vec<usize>>,
}

fn type_of(value: &Value) -> Option<&'static str> {
    match value {
        Value::Int(_) => Some("int8"),
        Value::Text(_) => Some("text"),
        Value::Blob(_) => Some("bytea"),
        Value::Null | Value::List(_) => None,
    }
}

/// It runs `sql` for each set of values in turn, and puts that set's number before each row.
fn for_each(sql: &str, types: &[&str]) -> String {
    let (mut sql, mut lists, mut names) = (sql.to_owned(), Vec::new(), Vec::new());
    // From the last, so that `?1` is not taken out of `?10`.
    for (place, kind) in types.iter().enumerate().rev() {
        let place = place + 1;
        sql = sql.replace(&format!("?{place}"), &format!("given.value_{place}"));
        lists.push(format!("?{place}::{kind}[]"));
        names.push(format!("value_{place}"));
    }
    let (lists, names) = (lists.join(", "), names.join(", "));
    // `OFFSET 0` keeps the planner from making a join of it, which could read a whole table.
    format!(
        "SELECT given.turn, own.* FROM unnest({lists}) WITH ORDINALITY AS given ({names}, turn),
         LATERAL (SELECT * FROM ({sql}) AS one OFFSET 0) AS own"
    )
}

impl Gathered {
    pub(super) fn new(reads: &[Statement]) -> Self {
        let mut by_shape = HashMap::<_, Vec<(usize, &Statement)>>::new();
        for (place, read) in reads.iter().enumerate() {
            let types: Option<Vec<_>> = read.values.iter().map(type_of).collect();
            by_shape.entry((&*read.sql, types)).or_default().push((place, read));
        }
        let mut all = Self { statements: Vec::new(), places: Vec::new() };
        for ((sql, types), alike) in by_shape {
            let Some(types) = types.filter(|types| !types.is_empty() && alike.len() >= LEAST)
            else {
                all.places.extend(alike.iter().map(|(place, _)| vec![*place]));
                all.statements.extend(alike.into_iter().map(|(_, read)| read.clone()));
                continue;
            };
            let list = |column| {
                Value::List(
                    alike.iter().filter_map(|(_, read)| read.values.get(column)).cloned().collect(),
                )
            };
            let values = (0..types.len()).map(list).collect();
            all.statements.push(Statement { sql: for_each(sql, &types).into(), values });
            all.places.push(alike.iter().map(|(place, _)| *place).collect());
        }
        all
    }

    /// From the rows of each statement, those of each read.
    pub(super) fn spread(&self, found: Vec<Vec<Row>>) -> TxResult<Vec<Vec<Row>>> {
        let mut each = vec![Vec::new(); self.places.iter().map(Vec::len).sum()];
        for (places, rows) in self.places.iter().zip(found) {
            for mut row in rows {
                let turn = if places.len() == 1 { 0 } else { row.take::<i64>()? - 1 };
                let own =
                    usize::try_from(turn).ok().and_then(|turn| each.get_mut(*places.get(turn)?));
                own.ok_or_else(|| damaged("a row answers no read"))?.push(row);
            }
        }
        Ok(each)
    }
}
