-- name: InsertProfile :exec
INSERT INTO agent_profiles (id, name, replaced_by, detail) VALUES (?, ?, '', ?);

-- name: ListProfiles :many
SELECT seq, replaced_by, detail FROM agent_profiles ORDER BY seq;

-- name: ReplaceProfile :exec
UPDATE agent_profiles SET replaced_by = @successor WHERE id = @id;

-- name: DeleteProfile :exec
DELETE FROM agent_profiles WHERE id = ?;

-- name: DeleteUnusedReplacedProfiles :exec
DELETE FROM agent_profiles
WHERE replaced_by <> '' AND id NOT IN (SELECT profile_id FROM agents WHERE archived = 0);

-- name: InsertAgent :one
INSERT INTO agents (id, name, state, profile_id, run_id, archived, detail) VALUES (?, ?, ?, ?, ?, 0, ?) RETURNING seq;

-- name: UpdateAgent :exec
UPDATE agents SET state = @state, archived = @archived, detail = @detail WHERE id = @id;

-- name: ListInRange :many
SELECT * FROM agents WHERE id >= @low AND id < @high ORDER BY seq DESC LIMIT 100;

-- name: ListByName :many
SELECT * FROM agents WHERE name = ? ORDER BY seq DESC LIMIT 1000;

-- name: ListRetained :many
SELECT * FROM agents WHERE archived = 0 ORDER BY seq DESC;

-- name: ListLive :many
SELECT * FROM agents WHERE state IN ('launching', 'running', 'unknown') ORDER BY seq DESC;
