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
INSERT INTO workflows (id, name, principal, state, detail) VALUES (?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET state = excluded.state, detail = excluded.detail;

-- name: GetRun :one
SELECT * FROM workflows WHERE id = ?;

-- name: FindRunsByName :many
SELECT * FROM workflows
WHERE name = @name AND name <> '' AND (CAST(@principal AS TEXT) = '' OR principal = @principal)
ORDER BY seq DESC LIMIT 2;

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

-- name: ScanRuns :many
SELECT * FROM workflows WHERE seq > ? ORDER BY seq LIMIT ?;

-- name: FindUnfinishedRunsOnNode :many
SELECT id FROM workflows
WHERE state IN ('running', 'paused') AND json_extract(detail, '$.node') = CAST(@node AS TEXT)
LIMIT 1;
