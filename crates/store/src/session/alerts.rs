//! Alerts that have yet to be gathered into a message.

use onceward_core::{Alert, TxResult};

use super::{Session, to_json};
use crate::connection::values;

impl Session<'_> {
    pub(super) fn save_alert(&mut self, alert: &Alert) -> TxResult<()> {
        let sql = "INSERT INTO alerts (id, at, record) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        self.run(sql, values![alert.id, alert.at, to_json(alert)?])
    }
}
