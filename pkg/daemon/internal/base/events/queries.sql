-- name: InsertEvent :execlastid
INSERT INTO events (time, type, subject, principal, scope, node, data) VALUES (?, ?, ?, ?, ?, ?, ?);

-- name: DeleteEventsThrough :exec
DELETE FROM events WHERE id <= ?;

-- name: OldestEventID :one
SELECT CAST(coalesce(min(id), 1) AS INTEGER) FROM events;

-- name: NewestEventID :one
SELECT CAST(coalesce(max(id), 0) AS INTEGER) FROM events;

-- name: ListEvents :many
SELECT * FROM events WHERE id > ? ORDER BY id LIMIT ?;

-- name: LastEventBefore :one
-- Never the newest, which keeps the IDs going.
SELECT CAST(coalesce(max(id), 0) AS INTEGER) FROM events
WHERE events.time < @before AND id < (SELECT max(newest.id) FROM events AS newest);
