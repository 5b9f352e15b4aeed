//! API versions.

pub(super) const API_VERSION: &str = "2026-12-16.endive";

/// Before 2025-03-31, the part of an authorisation that was never captured became a refund.
/// Versions start with their date, so they compare as text.
pub(super) fn refunds_the_uncaptured(version: &str) -> bool {
    version < "2025-03-31"
}
