-- +goose Up
-- Set while a person has the job's session. No attempt starts in its workspace meanwhile.
ALTER TABLE jobs ADD COLUMN taken_over INTEGER NOT NULL DEFAULT 0 CHECK (taken_over IN (0, 1));
CREATE INDEX jobs_taken_over ON jobs (workspace) WHERE taken_over = 1;

-- What waits for a person: at most one row for each job, run, agent, node and account.
CREATE TABLE attention (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL DEFAULT '',
    -- Tells one occasion from the next. Empty until the daemon has looked at work from before this format.
    cause TEXT NOT NULL DEFAULT '',
    dismissed INTEGER NOT NULL DEFAULT 0 CHECK (dismissed IN (0, 1)),
    kind TEXT NOT NULL DEFAULT '',
    -- These four say who may see it.
    principal TEXT NOT NULL DEFAULT '',
    scope TEXT NOT NULL DEFAULT '',
    node TEXT NOT NULL DEFAULT '',
    profile TEXT NOT NULL DEFAULT '',
    -- JSON: the item as it is served.
    detail TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX attention_listed ON attention (seq) WHERE dismissed = 0;
CREATE INDEX attention_counted ON attention (kind, principal, scope, node, profile) WHERE dismissed = 0;
CREATE INDEX attention_unread ON attention (seq) WHERE cause = '';

INSERT INTO attention (subject)
SELECT id FROM jobs
WHERE execution <> 'inference' AND json_extract(detail, '$.cleaned') IS NULL AND json_extract(detail, '$.merged') IS NULL
  AND (state IN ('failed', 'timed_out', 'interrupted', 'paused') OR state = 'succeeded' AND json_extract(detail, '$.place.kind') = 'worktree')
ORDER BY seq;
INSERT INTO attention (subject) SELECT id FROM workflows WHERE state IN ('paused', 'failed', 'succeeded') ORDER BY seq;
INSERT INTO attention (subject) SELECT id FROM agents ORDER BY seq;

-- A notification has a row for each receiver that has yet to take it.
CREATE TABLE notifications (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    -- A hash of the receiver's destination, which may be a secret.
    receiver TEXT NOT NULL,
    subject TEXT NOT NULL,
    tries INTEGER NOT NULL,
    due INTEGER NOT NULL,
    -- JSON: the notification as it is sent.
    body TEXT NOT NULL
) STRICT;
CREATE INDEX notifications_due ON notifications (receiver, due);
