-- +goose Up
CREATE TABLE templates (
    name TEXT NOT NULL PRIMARY KEY,
    -- JSON: the checked template, with its source.
    definition TEXT NOT NULL
) STRICT;

CREATE TABLE workflows (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    principal TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('running', 'paused', 'failed', 'succeeded', 'canceled')),
    -- JSON: whatever no query selects by.
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX workflows_by_name ON workflows (name) WHERE name <> '';
