-- name: ListNodes :many
SELECT remote, memory FROM nodes;

-- name: PutNode :exec
INSERT INTO nodes (name, remote) VALUES (?, ?)
ON CONFLICT DO UPDATE SET remote = excluded.remote;

-- name: DeleteNode :exec
DELETE FROM nodes WHERE name = ?;

-- name: SetMemory :exec
UPDATE nodes SET memory = ? WHERE name = ?;
