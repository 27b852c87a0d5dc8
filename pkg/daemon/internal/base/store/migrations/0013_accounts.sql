-- +goose Up
-- A gate is closed while it has a row here. It covers all of an account's work, or only
-- that of one profile or one model.
CREATE TABLE gates (
    account TEXT NOT NULL,
    profile TEXT NOT NULL,
    model TEXT NOT NULL,
    reason TEXT NOT NULL,
    message TEXT NOT NULL,
    resume_at INTEGER NOT NULL,
    PRIMARY KEY (account, profile, model)
) STRICT, WITHOUT ROWID;
INSERT INTO gates (account, profile, model, reason, message, resume_at)
SELECT provider, '', '', reason, message, resume_at FROM closed_gates;
DROP TABLE closed_gates;

DROP INDEX jobs_queued;
ALTER TABLE jobs DROP COLUMN gated;
-- Of one principal's queued jobs, those with the higher priority start first.
ALTER TABLE jobs ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET priority = 1 WHERE foreground = 1 AND state IN ('queued', 'running', 'pause_requested', 'cancel_requested');
CREATE INDEX jobs_queued ON jobs (profile, execution, principal, foreground, priority, seq) WHERE state = 'queued';

DROP TABLE job_counts;
-- Kept by the one transition function, so that nothing has to count jobs.
CREATE TABLE job_counts (
    state TEXT NOT NULL,
    profile TEXT NOT NULL,
    execution TEXT NOT NULL,
    principal TEXT NOT NULL,
    foreground INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    jobs INTEGER NOT NULL,
    PRIMARY KEY (state, profile, execution, principal, foreground, priority)
) STRICT, WITHOUT ROWID;
INSERT INTO job_counts (state, profile, execution, principal, foreground, priority, jobs)
SELECT state, profile, execution, principal, foreground, priority, count(*) FROM jobs
GROUP BY state, profile, execution, principal, foreground, priority;

-- Until this format, an agent's answer to a model API was stored before it was held to the request.
UPDATE jobs SET detail = json_set(detail, '$.result.unchecked', json('true'))
WHERE state = 'succeeded' AND execution = 'agent' AND json_extract(detail, '$.completion') IS NOT NULL AND json_extract(detail, '$.result') IS NOT NULL;
