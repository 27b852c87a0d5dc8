-- name: ListGates :many
SELECT * FROM gates ORDER BY account, profile, model;

-- name: CloseGate :exec
INSERT OR REPLACE INTO gates (account, profile, model, reason, message, resume_at) VALUES (?, ?, ?, ?, ?, ?);

-- name: OpenGate :exec
DELETE FROM gates WHERE account = ? AND profile = ? AND model = ?;
