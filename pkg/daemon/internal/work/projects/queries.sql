-- name: GetTrusted :one
SELECT text FROM trusted_projects WHERE node = ? AND checkout = ?;

-- name: PutTrusted :exec
INSERT INTO trusted_projects (node, checkout, text) VALUES (?, ?, ?)
ON CONFLICT (node, checkout) DO UPDATE SET text = excluded.text;

-- name: DeleteTrusted :exec
DELETE FROM trusted_projects WHERE node = ? AND checkout = ?;

-- name: GetAgentFiles :one
SELECT files FROM trusted_agent_files WHERE node = ? AND checkout = ?;

-- name: PutAgentFiles :exec
INSERT INTO trusted_agent_files (node, checkout, files) VALUES (?, ?, ?)
ON CONFLICT (node, checkout) DO UPDATE SET files = excluded.files;

-- name: DeleteAgentFiles :exec
DELETE FROM trusted_agent_files WHERE node = ? AND checkout = ?;
