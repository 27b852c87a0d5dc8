-- +goose Up
-- In every table a time is Unix microseconds, and 0 means none.

CREATE TABLE controller (
    id TEXT NOT NULL
) STRICT;
INSERT INTO controller (id) VALUES ('ctl_' || lower(hex(randomblob(6))));

-- Other tables name a payload by hash, with no foreign key, so that payloads
-- can be deleted while the records that cite them stay.
CREATE TABLE payloads (
    hash TEXT NOT NULL PRIMARY KEY,
    data BLOB NOT NULL
) STRICT;

-- A sequence is its last link. Sequences that begin alike share those links.
CREATE TABLE payload_links (
    hash TEXT NOT NULL PRIMARY KEY,
    parent TEXT NOT NULL,
    payload TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE audit_entries (
    seq INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    provenance TEXT NOT NULL,
    actor TEXT NOT NULL,
    job_id TEXT NOT NULL,
    attempt_id TEXT NOT NULL,
    detail TEXT NOT NULL,
    payload_hash TEXT NOT NULL,
    hash TEXT NOT NULL
) STRICT;
CREATE INDEX audit_entries_by_job ON audit_entries (job_id, seq);

-- Kept apart from the entries, so that the loss of the last ones shows.
CREATE TABLE audit_head (
    seq INTEGER NOT NULL,
    hash TEXT NOT NULL
) STRICT;
INSERT INTO audit_head (seq, hash) VALUES (0, '');

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    type TEXT NOT NULL,
    subject TEXT NOT NULL,
    principal TEXT NOT NULL,
    scope TEXT NOT NULL,
    data TEXT NOT NULL
) STRICT;
