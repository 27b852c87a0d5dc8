-- name: Get :one
SELECT * FROM attention WHERE subject = ?;

-- name: Find :many
SELECT * FROM attention WHERE dismissed = 0 AND (subject = @ref OR name = @ref) ORDER BY seq DESC;

-- name: Insert :exec
INSERT INTO attention (subject, name, cause, kind, principal, scope, node, profile, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: Reword :exec
UPDATE attention SET detail = ? WHERE subject = ?;

-- name: Delete :exec
DELETE FROM attention WHERE subject = ?;

-- name: Dismiss :exec
UPDATE attention SET dismissed = 1 WHERE subject = ?;

-- name: List :many
SELECT * FROM attention
WHERE dismissed = 0 AND seq < @before AND (CAST(@principal AS TEXT) = '' OR principal = '' OR principal = @principal OR kind = 'approval')
ORDER BY seq DESC LIMIT @max_rows;

-- name: Count :many
SELECT kind, principal, scope, node, profile, count(*) AS items FROM attention WHERE dismissed = 0 GROUP BY 1, 2, 3, 4, 5;

-- name: ListUnread :many
SELECT subject FROM attention WHERE cause = '' ORDER BY seq;
