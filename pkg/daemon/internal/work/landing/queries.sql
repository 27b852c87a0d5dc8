-- name: InsertLanding :exec
INSERT INTO landings (work_id, queue, detail) VALUES (?, ?, ?);

-- name: UpdateLanding :exec
UPDATE landings SET detail = ? WHERE seq = ?;

-- name: DeleteLanding :exec
DELETE FROM landings WHERE work_id = ?;

-- name: GetLanding :one
SELECT * FROM landings WHERE work_id = ?;

-- name: ListLandings :many
SELECT * FROM landings ORDER BY seq;

-- name: ListQueue :many
SELECT * FROM landings WHERE queue = ? ORDER BY seq;

-- name: CountLandings :one
SELECT count(*) FROM landings;

-- name: ListQueues :many
SELECT landings.queue FROM landings UNION SELECT landing_progress.queue FROM landing_progress;

-- name: GetProgress :one
SELECT detail FROM landing_progress WHERE queue = ?;

-- name: PutProgress :exec
INSERT INTO landing_progress (queue, detail) VALUES (?, ?) ON CONFLICT (queue) DO UPDATE SET detail = excluded.detail;

-- name: DeleteProgress :exec
DELETE FROM landing_progress WHERE queue = ?;
