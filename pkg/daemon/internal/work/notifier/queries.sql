-- name: Insert :exec
INSERT INTO notifications (receiver, subject, tries, due, body) VALUES (?, ?, 0, ?, ?);

-- name: ListDue :many
SELECT seq, tries, body FROM notifications WHERE receiver = @receiver AND due <= @now ORDER BY due, seq LIMIT @max_rows;

-- name: NextDue :one
SELECT CAST(coalesce(min(due), 0) AS INTEGER) FROM notifications WHERE receiver = ?;

-- name: Delete :exec
DELETE FROM notifications WHERE seq = ?;

-- name: Postpone :exec
UPDATE notifications SET tries = tries + 1, due = ? WHERE seq = ?;

-- name: Hasten :exec
-- They then go in the order of their causes.
UPDATE notifications SET due = 1 WHERE receiver = ? AND tries > 0 AND due > 1;

-- name: Withdraw :exec
DELETE FROM notifications WHERE subject = @subject AND tries = 0 AND due > @now;

-- name: CountByReceiver :many
SELECT receiver, count(*) AS pending FROM notifications GROUP BY receiver;

-- name: DeleteReceiver :exec
DELETE FROM notifications WHERE receiver = ?;
