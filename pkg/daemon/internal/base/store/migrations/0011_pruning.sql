-- +goose Up
-- When work ended, while it has content to prune, and otherwise 0. The job of a
-- workflow's step has 0 too, since it is pruned with its run.
ALTER TABLE jobs ADD COLUMN prunable_since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workflows ADD COLUMN prunable_since INTEGER NOT NULL DEFAULT 0;

UPDATE jobs SET prunable_since = CAST(unixepoch(json_extract(detail, '$.ended_at'), 'subsec') * 1000000 AS INTEGER)
WHERE json_extract(detail, '$.ended_at') IS NOT NULL AND json_extract(detail, '$.omitted') IS NULL
  AND (json_extract(detail, '$.workflow') IS NULL
    OR json_extract(detail, '$.workflow') IN (SELECT id FROM workflows WHERE json_extract(workflows.detail, '$.pruned')));
UPDATE workflows SET prunable_since = CAST(unixepoch(json_extract(detail, '$.updated_at'), 'subsec') * 1000000 AS INTEGER)
WHERE state IN ('succeeded', 'canceled') AND json_extract(detail, '$.pruned') IS NULL;

CREATE INDEX jobs_prunable ON jobs (prunable_since) WHERE prunable_since > 0;
CREATE INDEX workflows_prunable ON workflows (prunable_since) WHERE prunable_since > 0;

-- How many users a payload or a link has besides its first. Most have no row.
CREATE TABLE payload_shares (
    hash TEXT NOT NULL PRIMARY KEY,
    shares INTEGER NOT NULL CHECK (shares > 0)
) STRICT, WITHOUT ROWID;

-- A row for each use: by an audit entry, a run, a completion or a link.
CREATE TABLE uses (hash TEXT NOT NULL) STRICT;
INSERT INTO uses (hash)
SELECT payload_hash FROM audit_entries
WHERE payload_hash <> '' AND kind <> 'workflow.start'
  AND job_id NOT IN (SELECT id FROM jobs WHERE json_extract(jobs.detail, '$.omitted') = 'pruned');
INSERT INTO uses (hash)
SELECT json_extract(detail, '$.snapshot') FROM workflows WHERE json_extract(detail, '$.pruned') IS NULL;
INSERT INTO uses (hash)
SELECT json_extract(detail, '$.completion.echo') FROM jobs
WHERE json_extract(detail, '$.completion.echo') <> '' AND json_extract(detail, '$.omitted') IS NULL;
INSERT INTO uses (hash)
SELECT json_extract(detail, '$.completion.history') FROM jobs
WHERE json_extract(detail, '$.completion.history') <> '' AND json_extract(detail, '$.omitted') IS NULL;

-- A prune that was cut off may have left links and payloads that nothing uses.
WITH RECURSIVE reached (hash) AS (
    SELECT uses.hash FROM uses JOIN payload_links ON payload_links.hash = uses.hash
    UNION
    SELECT payload_links.parent FROM reached JOIN payload_links ON payload_links.hash = reached.hash
)
DELETE FROM payload_links WHERE payload_links.hash NOT IN (SELECT reached.hash FROM reached);
INSERT INTO uses (hash) SELECT parent FROM payload_links WHERE parent <> '';
INSERT INTO uses (hash) SELECT payload FROM payload_links;
DELETE FROM payloads WHERE hash NOT IN (SELECT hash FROM uses);

INSERT INTO payload_shares (hash, shares) SELECT hash, count(*) - 1 FROM uses GROUP BY hash HAVING count(*) > 1;
DROP TABLE uses;

-- The CLIs' sessions of pruned jobs, until their nodes have deleted them.
CREATE TABLE pruned_sessions (
    node TEXT NOT NULL,
    provider TEXT NOT NULL,
    profile TEXT NOT NULL,
    session_id TEXT NOT NULL,
    -- When its job ended. Whoever wrote to the session later was not Firefly.
    ended_at INTEGER NOT NULL,
    -- 0 until the next prune, for the jobs that were pruned before this format: an upgrade deletes no file.
    due INTEGER NOT NULL CHECK (due IN (0, 1)),
    PRIMARY KEY (node, provider, profile, session_id)
) STRICT, WITHOUT ROWID;

INSERT OR IGNORE INTO pruned_sessions (node, provider, profile, session_id, ended_at, due)
SELECT coalesce(json_extract(jobs.detail, '$.node'), 'local'), json_extract(jobs.detail, '$.provider'), jobs.profile,
    json_extract(attempts.detail, '$.session_id'), unixepoch(json_extract(jobs.detail, '$.ended_at')) * 1000000, 0
FROM jobs JOIN attempts ON attempts.job_id = jobs.id
WHERE jobs.execution = 'agent' AND json_extract(jobs.detail, '$.omitted') = 'pruned'
  AND json_extract(attempts.detail, '$.session_id') IS NOT NULL;
