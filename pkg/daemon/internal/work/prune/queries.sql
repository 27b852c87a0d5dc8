-- name: AddSession :exec
INSERT INTO pruned_sessions (node, provider, profile, session_id, ended_at, due) VALUES (?, ?, ?, ?, ?, 1) ON CONFLICT DO NOTHING;

-- name: CountSessions :one
SELECT count(*) FROM pruned_sessions;

-- name: MakeSessionsDue :exec
UPDATE pruned_sessions SET due = 1 WHERE due = 0;

-- name: ListSessionHomes :many
SELECT node, provider, profile, count(*) AS sessions FROM pruned_sessions WHERE due = 1 GROUP BY node, provider, profile;

-- name: ListSessions :many
SELECT session_id, ended_at FROM pruned_sessions
WHERE node = @node AND provider = @provider AND profile = @profile AND due = 1
ORDER BY session_id LIMIT @max_rows;

-- name: DeleteSessions :exec
DELETE FROM pruned_sessions WHERE node = @node AND provider = @provider AND profile = @profile AND session_id <= @last AND due = 1;

-- name: DeleteSessionsOfNode :exec
DELETE FROM pruned_sessions WHERE node = ?;
