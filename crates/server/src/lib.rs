//! Onceward's proxy, admin API and background work.
