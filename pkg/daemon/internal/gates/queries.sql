-- name: GetGate :one
SELECT * FROM closed_gates WHERE provider = ?;

-- name: ListGates :many
SELECT * FROM closed_gates;

-- name: CloseGate :exec
INSERT OR REPLACE INTO closed_gates (provider, reason, message, resume_at) VALUES (?, ?, ?, ?);

-- name: OpenGate :execrows
DELETE FROM closed_gates WHERE provider = ?;
