//! Onceward's durable state, on SQLite or PostgreSQL.
