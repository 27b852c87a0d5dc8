-- +goose Up
-- What stays known of a node while it is not connected, as JSON.
ALTER TABLE nodes ADD COLUMN memory TEXT NOT NULL DEFAULT '{}';

-- The node whose slots an agent job or a command takes. Other jobs have none.
ALTER TABLE jobs ADD COLUMN node TEXT NOT NULL DEFAULT '';
UPDATE jobs SET node = coalesce(nullif(json_extract(detail, '$.node'), ''), 'local') WHERE execution IN ('agent', 'command');
CREATE INDEX jobs_by_node ON jobs (node, seq) WHERE node <> '';
DROP INDEX jobs_queued;
CREATE INDEX jobs_queued ON jobs (profile, execution, node, principal, foreground, priority, seq) WHERE state = 'queued';

DROP TABLE job_counts;
-- Kept by the one transition function, so that nothing has to count jobs.
CREATE TABLE job_counts (
    state TEXT NOT NULL,
    profile TEXT NOT NULL,
    execution TEXT NOT NULL,
    node TEXT NOT NULL,
    principal TEXT NOT NULL,
    foreground INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    jobs INTEGER NOT NULL,
    PRIMARY KEY (state, profile, execution, node, principal, foreground, priority)
) STRICT, WITHOUT ROWID;
INSERT INTO job_counts (state, profile, execution, node, principal, foreground, priority, jobs)
SELECT state, profile, execution, node, principal, foreground, priority, count(*) FROM jobs
GROUP BY state, profile, execution, node, principal, foreground, priority;
