-- +goose Up
CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    principal TEXT NOT NULL,
    execution TEXT NOT NULL CHECK (execution IN ('inference', 'agent', 'host')),
    state TEXT NOT NULL CHECK (state IN (
        'queued', 'running', 'pause_requested', 'paused', 'cancel_requested',
        'succeeded', 'failed', 'timed_out', 'canceled', 'interrupted'
    )),
    profile TEXT NOT NULL,
    gated INTEGER NOT NULL CHECK (gated IN (0, 1)),
    foreground INTEGER NOT NULL CHECK (foreground IN (0, 1)),
    workspace TEXT NOT NULL,
    -- The attempt that may write, which exists exactly while the job is live.
    attempt_id TEXT NOT NULL,
    fence INTEGER NOT NULL,
    resume_at INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    -- JSON: whatever no query selects by.
    detail TEXT NOT NULL,
    CHECK ((attempt_id <> '') = (state IN ('running', 'pause_requested', 'cancel_requested'))),
    CHECK (resume_at = 0 OR state = 'paused')
) STRICT;
CREATE INDEX jobs_by_name ON jobs (name, seq) WHERE name <> '';
CREATE INDEX jobs_queued ON jobs (profile, execution, principal, gated, seq) WHERE state = 'queued';
CREATE INDEX jobs_live ON jobs (workspace) WHERE attempt_id <> '';
CREATE INDEX jobs_resuming ON jobs (resume_at) WHERE resume_at > 0;
-- A list merges the newest of each state and execution that it covers.
CREATE INDEX jobs_listed ON jobs (state, execution, principal, seq);

-- Kept by the one transition function, so that nothing has to count jobs.
CREATE TABLE job_counts (
    state TEXT NOT NULL,
    profile TEXT NOT NULL,
    execution TEXT NOT NULL,
    principal TEXT NOT NULL,
    gated INTEGER NOT NULL,
    jobs INTEGER NOT NULL,
    PRIMARY KEY (state, profile, execution, principal, gated)
) STRICT, WITHOUT ROWID;

-- The prompt of each turn after the first, including those yet to start.
CREATE TABLE follow_ups (
    job_id TEXT NOT NULL REFERENCES jobs (id),
    turn INTEGER NOT NULL CHECK (turn > 1),
    prompt_hash TEXT NOT NULL,
    PRIMARY KEY (job_id, turn)
) STRICT, WITHOUT ROWID;

CREATE TABLE attempts (
    job_id TEXT NOT NULL REFERENCES jobs (id),
    fence INTEGER NOT NULL CHECK (fence > 0),
    id TEXT NOT NULL,
    turn INTEGER NOT NULL,
    state TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    -- JSON: session, error, usage and resources.
    detail TEXT NOT NULL,
    PRIMARY KEY (job_id, fence),
    CHECK ((ended_at = 0) = (state = 'running'))
) STRICT, WITHOUT ROWID;
