//! Joins queued writes into fewer statements. PostgreSQL answers each, which costs more than a row.
//!
//! The parts of one `WITH` do not see each other's changes, so no two may concern one table.

use std::fmt::Write as _;

use crate::connection::Value;

pub(super) struct Write {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Write {
    /// Absent unless that table is plainly all that it concerns.
    fn table(&self) -> Option<&str> {
        let starts = ["INSERT INTO ", "UPDATE ", "DELETE FROM "];
        let rest = starts.iter().find_map(|start| self.sql.strip_prefix(start))?;
        rest.split(' ').next().filter(|_| !rest.contains("SELECT") && !rest.contains("FROM"))
    }
}

pub(super) fn merge(writes: Vec<Write>) -> Vec<Write> {
    let mut groups: Vec<Vec<Write>> = Vec::new();
    for write in writes {
        let is_apart =
            |other: &Write| other.table().zip(write.table()).is_some_and(|(a, b)| a != b);
        match groups.last_mut() {
            Some(group) if group.iter().all(is_apart) => group.push(write),
            _ => groups.push(vec![write]),
        }
    }
    groups.into_iter().map(join).collect()
}

fn join(group: Vec<Write>) -> Write {
    let (mut sql, mut values, last) = (String::new(), Vec::new(), group.len().saturating_sub(1));
    // Writing to a string cannot fail.
    for (place, write) in group.into_iter().enumerate() {
        if place < last {
            _ = write!(sql, "{} w{place} AS (", if place == 0 { "WITH" } else { "," });
        }
        let mut pieces = write.sql.split('?');
        sql.extend(pieces.next());
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            let number = piece.strip_suffix(rest).and_then(|digits| digits.parse::<usize>().ok());
            _ = write!(sql, "?{}{rest}", values.len() + number.unwrap_or(0));
        }
        sql.push_str(if place < last { ") " } else { "" });
        values.extend(write.values);
    }
    Write { sql, values }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_writes_to_different_tables_share_a_statement() {
        let writes = [
            "INSERT INTO a (x, y) VALUES (?2, ?1)",
            "UPDATE b SET x = ?1 WHERE y = ?2",
            "DELETE FROM c WHERE x = ?1 AND y = ?2",
            "UPDATE a SET x = ?1 WHERE y = ?2",
            "DELETE FROM d WHERE x = ?1 AND y IN (SELECT ?2 FROM a)",
            "UPDATE b SET x = ?1 WHERE y = ?2",
        ];
        let write = |(place, sql): (i64, &str)| Write {
            sql: sql.into(),
            values: vec![(2 * place).into(), (2 * place + 1).into()],
        };
        let merged = merge((0..).zip(writes).map(write).collect());
        let first = "WITH w0 AS (INSERT INTO a (x, y) VALUES (?2, ?1)) , \
                     w1 AS (UPDATE b SET x = ?3 WHERE y = ?4) DELETE FROM c WHERE x = ?5 AND y = ?6";
        assert_eq!(
            Vec::from_iter(merged.iter().map(|own| &own.sql)),
            [first, writes[3], writes[4], writes[5]]
        );
        assert_eq!(merged[0].values, Vec::from_iter((0..6_i64).map(Value::from)));
    }
}
