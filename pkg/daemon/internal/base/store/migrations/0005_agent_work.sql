-- +goose Up
CREATE TABLE tool_calls (
    seq INTEGER PRIMARY KEY,
    job_id TEXT NOT NULL,
    -- Who may still report the result: the attempt for a native call, the
    -- principal for a caller's function. Empty once there is a result.
    awaiting TEXT NOT NULL,
    call_id TEXT NOT NULL,
    -- JSON: the call as it is served.
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX tool_calls_by_job ON tool_calls (job_id, seq);
CREATE INDEX tool_calls_open ON tool_calls (awaiting, call_id, seq) WHERE awaiting <> '';

-- An attempt has a row here from the start of its CLI until the attempt ends.
CREATE TABLE agent_workers (
    attempt_id TEXT NOT NULL PRIMARY KEY,
    -- JSON: how far the spool has been read, and all that followed from it.
    checkpoint TEXT NOT NULL
) STRICT;

-- Apart from the checkpoint, which is rewritten at every step.
CREATE TABLE agent_tasks (
    attempt_id TEXT NOT NULL PRIMARY KEY REFERENCES agent_workers (attempt_id) ON DELETE CASCADE,
    task TEXT NOT NULL
) STRICT;

CREATE TABLE worktree_setups (
    workspace_id TEXT NOT NULL PRIMARY KEY,
    -- The attempt that last began the setup.
    attempt_id TEXT NOT NULL,
    done INTEGER NOT NULL CHECK (done IN (0, 1))
) STRICT, WITHOUT ROWID;
