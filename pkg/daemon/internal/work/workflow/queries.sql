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

-- name: ListRunsUnderWay :many
SELECT * FROM workflows WHERE state IN ('running', 'paused');

-- name: GetRunState :one
SELECT state FROM workflows WHERE id = ?;
