-- +goose Up
CREATE TABLE schedules (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    principal TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('active', 'paused', 'ended')),
    -- The first time that has not been dealt with.
    due_at INTEGER NOT NULL,
    -- JSON: whatever no query selects by, and apart from that the request, which may be large.
    detail TEXT NOT NULL,
    work TEXT NOT NULL,
    CHECK ((due_at > 0) = (state = 'active'))
) STRICT;
CREATE UNIQUE INDEX schedules_by_name ON schedules (principal, name) WHERE name <> '';
CREATE INDEX schedules_due ON schedules (due_at) WHERE due_at > 0;

CREATE TABLE schedule_starts (
    seq INTEGER PRIMARY KEY,
    schedule_id TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    -- 0 if a person asked.
    due_at INTEGER NOT NULL,
    at INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('running', 'succeeded', 'failed', 'canceled', 'skipped')),
    work_id TEXT NOT NULL,
    missed INTEGER NOT NULL,
    message TEXT NOT NULL
) STRICT;
CREATE INDEX schedule_starts_by_schedule ON schedule_starts (schedule_id, seq);
CREATE UNIQUE INDEX schedule_starts_once ON schedule_starts (schedule_id, due_at) WHERE due_at > 0;
CREATE INDEX schedule_starts_by_work ON schedule_starts (work_id) WHERE work_id <> '';
