-- +goose Up
-- Allow jobs that run a command. SQLite's manual permits this edit for a CHECK that every stored row
-- still passes, and it spares a copy of the largest table.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(sql, '(''inference'', ''agent'', ''host'')', '(''inference'', ''agent'', ''host'', ''command'')')
WHERE type = 'table' AND name = 'jobs';
PRAGMA writable_schema = RESET;

-- A row for each round of a step that has begun, and for each of its parts.
CREATE TABLE workflow_rows (
    workflow_id TEXT NOT NULL,
    -- 0 is the step itself, and its items count from 1. -1 makes its forks, and -2 gathers them.
    part INTEGER NOT NULL CHECK (part >= -2),
    step INTEGER NOT NULL CHECK (step >= 0),
    round INTEGER NOT NULL CHECK (round > 0),
    state TEXT NOT NULL,
    job_id TEXT NOT NULL,
    -- JSON: whatever no query selects by.
    detail TEXT NOT NULL,
    PRIMARY KEY (workflow_id, part, step, round)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX workflow_rows_by_job ON workflow_rows (job_id) WHERE job_id <> '';
CREATE INDEX workflow_rows_by_state ON workflow_rows (workflow_id, step, round, state, part);

INSERT INTO workflow_rows (workflow_id, part, step, round, state, job_id, detail)
SELECT workflows.id, 0, steps.key, 1, json_extract(steps.value, '$.state'), coalesce(json_extract(steps.value, '$.job_id'), ''),
    json_remove(steps.value, '$.id', '$.profile', '$.execution', '$.approve', '$.settings', '$.job_id', '$.state',
        CASE json_extract(steps.value, '$.state') WHEN 'succeeded' THEN '$.state' ELSE '$.result' END)
FROM workflows, json_each(workflows.detail, '$.steps') AS steps
WHERE json_extract(steps.value, '$.state') <> 'pending';
