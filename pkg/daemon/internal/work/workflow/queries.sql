-- name: PutTemplate :exec
INSERT INTO templates (name, definition) VALUES (?, ?)
ON CONFLICT DO UPDATE SET definition = excluded.definition;

-- name: GetTemplate :one
SELECT definition FROM templates WHERE name = ?;

-- name: ListTemplateNames :many
SELECT name FROM templates;

-- name: DeleteTemplate :exec
DELETE FROM templates WHERE name = ?;

-- name: PutRun :exec
INSERT INTO workflows (id, name, principal, state, prunable_since, detail) VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET state = excluded.state, prunable_since = excluded.prunable_since, detail = excluded.detail;

-- name: GetRun :one
SELECT * FROM workflows WHERE id = ?;

-- name: FindRunsByName :many
SELECT * FROM workflows
WHERE name = @name AND name <> '' AND seq < @before AND (CAST(@principal AS TEXT) = '' OR principal = @principal)
ORDER BY seq DESC LIMIT @max_rows;

-- name: FindRunsInRange :many
SELECT * FROM workflows
WHERE id >= @low AND id < @high AND (CAST(@principal AS TEXT) = '' OR principal = @principal)
LIMIT 2;

-- name: ListRuns :many
SELECT * FROM workflows
WHERE seq < @before
  AND (CAST(@principal AS TEXT) = '' OR principal = @principal)
  AND (CAST(@state AS TEXT) = '' OR state = @state)
ORDER BY seq DESC LIMIT @max_rows;

-- name: ListPrunableRuns :many
SELECT * FROM workflows
WHERE prunable_since > 0 AND prunable_since >= @since AND prunable_since < @before AND (prunable_since > @since OR seq > @after)
ORDER BY prunable_since, seq LIMIT @max_rows;

-- name: ListRunsOnNode :many
SELECT * FROM workflows WHERE json_extract(detail, '$.node') = CAST(@node AS TEXT) ORDER BY seq DESC;

-- name: ListRunsUnderWay :many
SELECT * FROM workflows WHERE state IN ('running', 'paused');

-- name: GetRunState :one
SELECT state FROM workflows WHERE id = ?;

-- name: PutRow :exec
INSERT INTO workflow_rows (workflow_id, part, step, round, state, job_id, detail) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (workflow_id, part, step, round) DO UPDATE SET state = excluded.state, job_id = excluded.job_id, detail = excluded.detail;

-- name: DeleteRow :exec
DELETE FROM workflow_rows WHERE workflow_id = ? AND part = 0 AND step = ? AND round = ?;

-- name: GetRow :one
SELECT * FROM workflow_rows WHERE workflow_id = ? AND part = ? AND step = ? AND round = ?;

-- name: GetRowOfJob :one
SELECT * FROM workflow_rows WHERE job_id = ? AND job_id <> '';

-- name: ListStepRows :many
SELECT * FROM workflow_rows WHERE workflow_id = ? AND part = 0 ORDER BY step, round;

-- name: ListRows :many
SELECT * FROM workflow_rows WHERE workflow_id = ? ORDER BY step, round, part;

-- name: ListItemRows :many
SELECT * FROM workflow_rows WHERE workflow_id = ? AND step = ? AND round = ? AND part > 0 ORDER BY part;

-- name: GetItemInNextState :one
-- Stepping through the states this way reads one row of each, however many items there are.
SELECT * FROM workflow_rows
WHERE workflow_id = @workflow_id AND step = @step AND round = @round AND state > @after AND part > 0
ORDER BY state, part LIMIT 1;
