-- +goose Up
ALTER TABLE jobs ADD COLUMN group_name TEXT NOT NULL DEFAULT '';
CREATE INDEX jobs_by_group ON jobs (group_name, seq) WHERE group_name <> '';

-- The version of each project's file that the owner last trusted.
CREATE TABLE trusted_projects (
    node TEXT NOT NULL,
    checkout TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (node, checkout)
) STRICT, WITHOUT ROWID;

-- A job, a run or an agent has a row here while it is in a branch's queue.
CREATE TABLE landings (
    -- Never used twice, so that work which has left and come back is told from its earlier self.
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    work_id TEXT NOT NULL UNIQUE,
    queue TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX landings_by_queue ON landings (queue, seq);

-- How far each queue has come with the work in it.
CREATE TABLE landing_progress (queue TEXT NOT NULL PRIMARY KEY, detail TEXT NOT NULL) STRICT;
