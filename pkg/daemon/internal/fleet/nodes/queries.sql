-- name: ListNodes :many
SELECT remote FROM nodes;

-- name: PutNode :exec
INSERT INTO nodes (name, remote) VALUES (?, ?)
ON CONFLICT DO UPDATE SET remote = excluded.remote;

-- name: DeleteNode :exec
DELETE FROM nodes WHERE name = ?;
