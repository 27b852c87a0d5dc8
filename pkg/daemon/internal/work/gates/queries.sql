-- name: ListGates :many
SELECT * FROM gates ORDER BY account, profile, model;

-- name: CloseGate :exec
INSERT OR REPLACE INTO gates (account, profile, model, reason, message, resume_at) VALUES (?, ?, ?, ?, ?, ?);

-- name: OpenGate :exec
DELETE FROM gates WHERE account = ? AND profile = ? AND model = ?;

-- name: ListWindows :many
SELECT * FROM usage_windows;

-- name: PutWindow :exec
INSERT OR REPLACE INTO usage_windows (account, name, used_percent, resets_at) VALUES (?, ?, ?, ?);
