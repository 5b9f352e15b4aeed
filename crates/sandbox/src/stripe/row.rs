//! What every kind of object can do.

use serde_json::Value;

use crate::fields::Text;

/// One version of an object. Events and saved answers keep the version that they saw.
pub(crate) trait Row: Send + Sync {
    fn id(&self) -> &Text;
    fn created(&self) -> i64;
    fn render(&self) -> Value;
    /// The object's value for each list filter.
    fn filters(&self) -> Vec<(&'static str, Option<Text>)>;
    fn listed(&self) -> bool {
        true
    }
}
