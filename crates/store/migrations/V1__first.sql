-- Written for SQLite; `schema.rs` respells four things for PostgreSQL.
-- Times are milliseconds since 1970. A column named `sealed` is encrypted.
-- `session/codec.rs` says how a `record` is written.

CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);

CREATE TABLE nodes (id BLOB PRIMARY KEY, seen_at BIGINT NOT NULL);

CREATE TABLE accounts (id BLOB PRIMARY KEY, name TEXT NOT NULL UNIQUE, sealed BLOB NOT NULL);

CREATE TABLE scoped_keys (id BLOB PRIMARY KEY, name TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX scoped_keys_by_name ON scoped_keys (name);

CREATE TABLE credentials (hash BLOB PRIMARY KEY, key_id BLOB NOT NULL, retires_at BIGINT);
CREATE INDEX credentials_by_key ON credentials (key_id);

CREATE TABLE bindings (
    name BLOB PRIMARY KEY,
    request BLOB NOT NULL,
    payment BLOB,
    at BIGINT NOT NULL
) WITHOUT ROWID;
CREATE INDEX bindings_by_age ON bindings (at);

CREATE TABLE payments (
    id BLOB PRIMARY KEY,
    account_id BLOB NOT NULL,
    sent_at BIGINT NOT NULL,
    is_settled BIGINT NOT NULL,
    due_at BIGINT,
    -- Null while it is unsettled, and once its answers are pruned.
    replayable_until BIGINT,
    -- Null unless it is unseen.
    party BLOB,
    slot BLOB,
    value BLOB,
    sealed BLOB NOT NULL
);
CREATE INDEX payments_due ON payments (account_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX payments_replayable ON payments (account_id, replayable_until)
    WHERE replayable_until IS NOT NULL;
CREATE INDEX payments_unseen ON payments (party, slot, value, sent_at) WHERE party IS NOT NULL;

CREATE TABLE bodies (
    payment BLOB NOT NULL,
    part BIGINT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (payment, part)
);

CREATE TABLE tags (
    tag BLOB NOT NULL,
    at BIGINT NOT NULL,
    payment BLOB NOT NULL,
    PRIMARY KEY (tag, at, payment)
) WITHOUT ROWID;

-- No row is ever changed or deleted, and an account's are numbered under its lock.
CREATE TABLE ledger (
    seq INTEGER PRIMARY KEY,
    account_id BLOB NOT NULL,
    subject BLOB NOT NULL,
    payment BLOB NOT NULL,
    send BIGINT NOT NULL,
    action BIGINT NOT NULL,
    record BLOB NOT NULL,
    UNIQUE (account_id, subject, payment, send, action)
);

CREATE TABLE totals (
    -- A key or an account.
    holder BLOB NOT NULL,
    ends_at BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    -- Each of these is empty where the total does not go by it.
    currency TEXT NOT NULL,
    direction TEXT NOT NULL,
    counterparty BLOB NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (holder, ends_at, starts_at, currency, direction, counterparty)
) WITHOUT ROWID;

CREATE TABLE counters (
    name BLOB PRIMARY KEY,
    starts_at BIGINT NOT NULL,
    count BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE calls (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL UNIQUE,
    account_id BLOB,
    key_id BLOB,
    verdict TEXT NOT NULL,
    operation TEXT,
    payment BLOB,
    record BLOB NOT NULL,
    status BIGINT,
    code TEXT,
    object TEXT,
    vendor_request_id TEXT,
    counterparty TEXT,
    run_id TEXT,
    -- The payment of another call that this one was matched with, or resembles.
    earlier BLOB,
    would_be TEXT
);
CREATE INDEX calls_by_key ON calls (key_id, seq);
CREATE INDEX calls_by_account ON calls (account_id, seq);
CREATE INDEX calls_by_operation ON calls (operation, seq);
CREATE INDEX calls_by_object ON calls (object) WHERE object IS NOT NULL;
-- With the verdict in them, a busy customer's or run's holds are found without reading each call.
CREATE INDEX calls_by_counterparty ON calls (counterparty, seq, verdict)
    WHERE counterparty IS NOT NULL;
CREATE INDEX calls_by_run ON calls (run_id, seq, verdict) WHERE run_id IS NOT NULL;
-- An ordinary payment is in none of these.
CREATE INDEX calls_by_verdict ON calls (verdict, seq) WHERE verdict <> 'forwarded';
CREATE INDEX calls_by_key_and_verdict ON calls (key_id, verdict, seq) WHERE verdict <> 'forwarded';
CREATE INDEX calls_by_earlier ON calls (earlier, seq) WHERE earlier IS NOT NULL;
CREATE INDEX calls_by_would_be ON calls (would_be, seq) WHERE would_be IS NOT NULL;

CREATE TABLE tallies (
    sheet BIGINT NOT NULL,
    at BIGINT NOT NULL,
    name TEXT NOT NULL,
    account_id BLOB NOT NULL,
    measure TEXT NOT NULL,
    -- Empty for what has no known price.
    currency TEXT NOT NULL,
    decimals BIGINT NOT NULL,
    count BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (sheet, at, name, account_id, measure, currency, decimals)
) WITHOUT ROWID;

-- What each of the ledger's subjects has added to the tallies.
CREATE TABLE tallied (subject BLOB PRIMARY KEY, due_at BIGINT, share BLOB) WITHOUT ROWID;
CREATE INDEX tallied_due ON tallied (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE reviews (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    payment BLOB NOT NULL,
    kind TEXT NOT NULL,
    count BIGINT NOT NULL,
    resolution TEXT,
    granted_until BIGINT,
    record TEXT NOT NULL,
    UNIQUE (payment, kind)
);
CREATE INDEX reviews_open ON reviews (seq) WHERE resolution IS NULL;
CREATE INDEX reviews_open_by_kind ON reviews (kind, seq) WHERE resolution IS NULL;

CREATE TABLE alerts (
    id BLOB PRIMARY KEY,
    at BIGINT NOT NULL,
    -- Null once it is in a message. The row then only keeps it from being raised again.
    record TEXT
);
CREATE INDEX alerts_waiting ON alerts (at) WHERE record IS NOT NULL;

CREATE TABLE webhooks (name TEXT PRIMARY KEY, sealed BLOB NOT NULL);

CREATE TABLE outbox (
    id BLOB PRIMARY KEY,
    webhook TEXT NOT NULL,
    body TEXT NOT NULL,
    written_at BIGINT NOT NULL,
    last_error TEXT,
    due_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    hash BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
);

CREATE TABLE sign_ins (hash BLOB PRIMARY KEY, expires_at BIGINT NOT NULL, record TEXT NOT NULL);

CREATE TABLE actions (seq INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
