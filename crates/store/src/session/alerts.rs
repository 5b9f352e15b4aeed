//! Alerts, the webhooks that they go to, and the outbox of messages that have yet to arrive.

use onceward_core::{Alert, Digest, Secret, Time, TxResult};
use serde::{Deserialize, Serialize};

use super::{Session, from_json, to_json};
use crate::connection::{Row, values};

/// Stored encrypted as a whole, since a Slack URL is itself a secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Webhook {
    pub name: String,
    pub url: Secret,
    /// Signs each message. A webhook without one gets Slack's format.
    pub signing_secret: Option<Secret>,
}

/// One message on its way to one webhook.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Letter {
    pub id: Digest,
    pub webhook: String,
    pub body: String,
    pub written_at: Time,
    pub last_error: Option<String>,
}

pub(crate) fn place_of_webhook(webhook: &str) -> u128 {
    u128::from_be_bytes(Digest::of(["webhook", webhook]).0)
}

impl Session<'_> {
    pub(super) fn save_alert(&mut self, alert: &Alert) -> TxResult<()> {
        let sql = "INSERT INTO alerts (id, at, record) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        self.run(sql, values![alert.id, alert.at, to_json(alert)?])
    }

    /// When the oldest and the newest of the alerts that wait were raised.
    pub fn waiting_alerts_span(&mut self) -> TxResult<Option<(Time, Time)>> {
        let mut end = |order| {
            self.one(
                &format!(
                    "SELECT at FROM alerts WHERE record IS NOT NULL ORDER BY at {order} LIMIT 1"
                ),
                &[],
            )
        };
        Ok(end("ASC")?.zip(end("DESC")?))
    }

    /// The oldest that wait, which then wait no longer.
    pub fn take_alerts(&mut self, most: usize) -> TxResult<Vec<Alert>> {
        let sql = "SELECT record FROM alerts WHERE record IS NOT NULL ORDER BY at LIMIT ?1";
        let alerts: Vec<Alert> = self
            .column::<String>(sql, values![most])?
            .iter()
            .map(from_json)
            .collect::<TxResult<_>>()?;
        for alert in &alerts {
            let sql = match alert.review {
                Some(_) => "DELETE FROM alerts WHERE id = ?1",
                None => "UPDATE alerts SET record = NULL WHERE id = ?1",
            };
            self.run(sql, values![alert.id])?;
        }
        Ok(alerts)
    }

    pub fn open_review_counts(&mut self) -> TxResult<Vec<(String, i64)>> {
        let rows = self.db.query(
            "SELECT kind, count(*) FROM reviews WHERE resolution IS NULL GROUP BY kind",
            &[],
        )?;
        rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }

    pub fn webhooks(&mut self) -> TxResult<Vec<Webhook>> {
        let rows = self.db.query("SELECT name, sealed FROM webhooks ORDER BY name", &[])?;
        rows.into_iter()
            .map(|mut row| {
                self.unseal(place_of_webhook(&row.take::<String>()?), &row.take::<Vec<u8>>()?)
            })
            .collect()
    }

    /// Says whether the name was free.
    pub fn add_webhook(&mut self, webhook: &Webhook) -> TxResult<bool> {
        let sql = "INSERT INTO webhooks (name, sealed) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        self.change(
            sql,
            values![webhook.name.as_str(), self.seal(place_of_webhook(&webhook.name), webhook)?],
        )
    }

    /// With the messages that were on their way to it.
    pub fn remove_webhook(&mut self, name: &str) -> TxResult<()> {
        self.run("DELETE FROM outbox WHERE webhook = ?1", values![name])?;
        self.run("DELETE FROM webhooks WHERE name = ?1", values![name])
    }

    pub fn put_letter(&mut self, letter: &Letter, due_at: Time) -> TxResult<()> {
        let Letter { id, webhook, body, written_at, last_error } = letter.clone();
        let sql = "INSERT INTO outbox (id, webhook, body, written_at, last_error, due_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                   ON CONFLICT (id) DO UPDATE SET last_error = excluded.last_error, due_at = excluded.due_at";
        self.run(sql, values![id, webhook, body, written_at, last_error, due_at])
    }

    /// Oldest first.
    pub fn letters_due(&mut self, by: Time, most: usize) -> TxResult<Vec<Letter>> {
        let sql = "SELECT id, webhook, body, written_at, last_error FROM outbox WHERE due_at <= ?1 ORDER BY written_at LIMIT ?2";
        let letter = |mut row: Row| {
            Ok(Letter {
                id: row.take()?,
                webhook: row.take()?,
                body: row.take()?,
                written_at: row.take()?,
                last_error: row.take()?,
            })
        };
        self.db.query(sql, values![by, most])?.into_iter().map(letter).collect()
    }

    pub fn remove_letter(&mut self, id: Digest) -> TxResult<()> {
        self.run("DELETE FROM outbox WHERE id = ?1", values![id])
    }
}
