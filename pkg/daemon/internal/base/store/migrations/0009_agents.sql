-- +goose Up
CREATE TABLE agent_profiles (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    -- A replaced profile stays only while a retained agent refers to it.
    replaced_by TEXT NOT NULL,
    -- JSON: the profile as it was registered.
    detail TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX agent_profiles_by_name ON agent_profiles (name) WHERE replaced_by = '';

CREATE TABLE agents (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('launching', 'running', 'exited', 'stopped', 'unknown')),
    profile_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    -- An archived agent counts against no limit, and is found only when named.
    archived INTEGER NOT NULL CHECK (archived = 0 OR archived = 1 AND state IN ('exited', 'stopped')),
    -- JSON: whatever no query selects by.
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX agents_by_name ON agents (name, seq);
CREATE INDEX agents_retained ON agents (seq) WHERE archived = 0;
CREATE INDEX agents_live ON agents (seq) WHERE state IN ('launching', 'running', 'unknown');
