-- Written for SQLite, as the first is.

-- An item is about a claim, a request or a key. `payment` is the claim that it concerns, if any.
ALTER TABLE reviews RENAME COLUMN payment TO item;
ALTER TABLE reviews ADD COLUMN payment BLOB;
UPDATE reviews SET payment = item WHERE kind NOT IN ('approval', 'breaker');
CREATE INDEX reviews_by_payment ON reviews (payment) WHERE payment IS NOT NULL;
UPDATE alerts SET record = replace(record, '"review":["pay_', '"review":["item_') WHERE record IS NOT NULL;

-- Requests that were given a payment's answer, while an operator can still send them.
CREATE TABLE swallowed (
    payment BLOB NOT NULL,
    call BLOB NOT NULL,
    key_id BLOB NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (payment, call)
);
INSERT INTO swallowed (payment, call, key_id, sealed)
    SELECT bodies.payment, calls.id, calls.key_id, bodies.sealed
    FROM reviews
    JOIN bodies ON bodies.payment = reviews.item AND bodies.part = 3
    JOIN calls ON calls.seq = (SELECT max(seq) FROM calls WHERE earlier = reviews.item AND verdict = 'replayed')
    WHERE reviews.kind = 'replayed' AND reviews.resolution IS NULL;
DELETE FROM bodies WHERE part = 3 AND payment IN (SELECT item FROM reviews WHERE kind = 'replayed');

-- These are too old to be resent, and may hold a card's security code.
DELETE FROM bodies WHERE part = 0
    AND payment IN (SELECT item FROM reviews JOIN payments ON payments.id = reviews.item
                    WHERE kind = 'unknown' AND is_settled = 0 AND due_at IS NULL);

CREATE TABLE requests (payment BLOB PRIMARY KEY, sealed BLOB NOT NULL);
INSERT INTO requests (payment, sealed) SELECT payment, sealed FROM bodies
    WHERE part = 0 AND payment IN (SELECT payment FROM bodies WHERE part = 0);
DELETE FROM bodies WHERE part = 0 AND payment IN (SELECT payment FROM requests);

-- `upstream_key` is empty where it is the application's own.
ALTER TABLE calls ADD COLUMN client_key TEXT;
ALTER TABLE calls ADD COLUMN upstream_key TEXT;

-- `session/call_index.rs` builds these three in the background, in place of the indexes.
CREATE TABLE sheaves (number BIGINT PRIMARY KEY, first_id BLOB NOT NULL, last_id BLOB NOT NULL);
CREATE TABLE call_words (
    bucket BIGINT NOT NULL,
    sheaf BIGINT NOT NULL,
    entries BLOB NOT NULL,
    PRIMARY KEY (bucket, sheaf)
);
CREATE TABLE loose_calls (seq BIGINT PRIMARY KEY) WITHOUT ROWID;
DROP INDEX calls_by_key;
DROP INDEX calls_by_account;
DROP INDEX calls_by_operation;
DROP INDEX calls_by_object;
DROP INDEX calls_by_counterparty;
DROP INDEX calls_by_run;
DROP INDEX calls_by_verdict;
DROP INDEX calls_by_key_and_verdict;
DROP INDEX calls_by_would_be;

-- `session/ageing.rs` says which tags are here, and which in `tags`.
CREATE TABLE fresh_tags (
    tag BLOB NOT NULL,
    at BIGINT NOT NULL,
    payment BLOB NOT NULL,
    PRIMARY KEY (tag, at, payment)
) WITHOUT ROWID;
CREATE TABLE aged (id BIGINT PRIMARY KEY, newest BIGINT NOT NULL) WITHOUT ROWID;
INSERT INTO aged (id, newest) SELECT 0, 9223372036854775807 FROM tags LIMIT 1;

-- Claims whose calls have not ended. `payments` has the others.
CREATE TABLE under_way (
    id BLOB PRIMARY KEY,
    account_id BLOB NOT NULL,
    sent_at BIGINT NOT NULL,
    is_settled BIGINT NOT NULL,
    due_at BIGINT,
    replayable_until BIGINT,
    party BLOB,
    slot BLOB,
    value BLOB,
    sealed BLOB NOT NULL
);
CREATE INDEX under_way_unseen ON under_way (party, slot, value, sent_at) WHERE party IS NOT NULL;
-- A scan would also read every row that has left since the last vacuum.
-- PostgreSQL only: CREATE INDEX under_way_due ON under_way (account_id, due_at);
CREATE VIEW claims AS SELECT * FROM under_way UNION ALL SELECT * FROM payments;

-- Changes to `fresh_tags` and `bindings` that are not filed yet. Only SQLite has any.
CREATE TABLE recent (seq INTEGER PRIMARY KEY, changes BLOB NOT NULL);

-- A running process's public key, and the newest data key sealed to it by a rotation.
CREATE TABLE handovers (node BLOB PRIMARY KEY, public_key BLOB NOT NULL, sealed BLOB);

-- A node of schema 1 that is still running can then neither admit a call nor add up the log.
ALTER TABLE credentials RENAME COLUMN hash TO digest;
ALTER TABLE tallied RENAME COLUMN due_at TO look_at;

-- When an approval or a breaker was last of use. Pruning sets it for those that are here already.
ALTER TABLE reviews ADD COLUMN idle_since BIGINT;
UPDATE reviews SET idle_since = 0 WHERE payment IS NULL;
CREATE INDEX reviews_idle ON reviews (idle_since) WHERE idle_since IS NOT NULL;

-- The entries that are not void, of a subject that has many. It is derived from the ledger.
CREATE TABLE live_entries (subject BLOB PRIMARY KEY, account_id BLOB NOT NULL, record BLOB NOT NULL);

-- Keys that ended long ago, without their policies. The ledger still names them.
CREATE TABLE former_keys (id BLOB PRIMARY KEY, record TEXT NOT NULL);

CREATE INDEX totals_by_end ON totals (ends_at);

CREATE TABLE flows (account_id BLOB PRIMARY KEY, version BIGINT NOT NULL, sealed BLOB NOT NULL);

-- Both are salted hashes.
CREATE TABLE emails (customer BLOB PRIMARY KEY, email BLOB NOT NULL, at BIGINT NOT NULL) WITHOUT ROWID;
CREATE INDEX emails_by_age ON emails (at);

CREATE TABLE following (account_id BLOB PRIMARY KEY, due_at BIGINT NOT NULL, record TEXT NOT NULL);

-- The list of payments, with one row for a subject. It is derived, and its text is redacted.
CREATE TABLE listed (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL UNIQUE,
    at BIGINT NOT NULL,
    account_id BLOB NOT NULL,
    key_id BLOB,
    origin TEXT NOT NULL,
    state TEXT NOT NULL,
    is_out BIGINT NOT NULL,
    payer TEXT,
    -- The object of a payment that failed.
    failed_on TEXT,
    part_of BLOB,
    record BLOB NOT NULL
);
CREATE INDEX listed_by_time ON listed (at, seq);
CREATE INDEX listed_by_key ON listed (key_id, at, seq);
CREATE INDEX listed_by_payer ON listed ((at / 86400000), payer, at, seq) WHERE payer IS NOT NULL;
-- An ordinary payment is in none of these.
CREATE INDEX listed_by_failure ON listed (failed_on) WHERE failed_on IS NOT NULL;
CREATE INDEX listed_by_whole ON listed (part_of, at, seq) WHERE part_of IS NOT NULL;
CREATE INDEX listed_unusual ON listed (at, seq) WHERE (state <> 'paid' OR origin <> 'proxy' OR is_out = 1);

-- Subjects that changed with no call, until the list has taken that in.
CREATE TABLE changed (seq INTEGER PRIMARY KEY AUTOINCREMENT, subject BLOB NOT NULL);

-- While it has a row, the claims after that one have yet to be listed.
CREATE TABLE relisting (past BLOB PRIMARY KEY);
INSERT INTO relisting (past) SELECT substr(id, 1, 0) FROM payments LIMIT 1;

CREATE TABLE tally_pages (
    seq INTEGER PRIMARY KEY,
    sheet BIGINT NOT NULL,
    at BIGINT NOT NULL,
    account_id BLOB NOT NULL,
    measure TEXT NOT NULL,
    currency TEXT NOT NULL,
    decimals BIGINT NOT NULL,
    lines BLOB NOT NULL
);
CREATE INDEX tally_pages_by_time ON tally_pages (sheet, at);

-- Stopped duplicates were counted by attempt. They are counted again, by payment.
ALTER TABLE tallied ADD COLUMN stopped BLOB;
DELETE FROM tallies WHERE sheet >= 10 AND measure IN ('"replayed"', '"held"');
