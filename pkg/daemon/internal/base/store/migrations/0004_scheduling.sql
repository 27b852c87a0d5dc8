-- +goose Up
CREATE TABLE scheduler (
    paused INTEGER NOT NULL CHECK (paused IN (0, 1))
) STRICT;
INSERT INTO scheduler (paused) VALUES (0);

-- A provider's gate is closed while it has a row here.
CREATE TABLE closed_gates (
    provider TEXT NOT NULL PRIMARY KEY,
    reason TEXT NOT NULL,
    message TEXT NOT NULL,
    resume_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
