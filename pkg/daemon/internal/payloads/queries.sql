-- name: PutPayload :exec
INSERT INTO payloads (hash, data) VALUES (?, ?) ON CONFLICT DO NOTHING;

-- name: GetPayload :one
SELECT data FROM payloads WHERE hash = ?;

-- name: ListPayloadHashes :many
SELECT hash FROM payloads WHERE hash > ? ORDER BY hash LIMIT ?;

-- name: PutLink :execrows
-- Zero rows means that the link, and so all before it, is already stored.
INSERT INTO payload_links (hash, parent, payload) VALUES (?, ?, ?) ON CONFLICT DO NOTHING;

-- name: GetLink :one
SELECT parent, payload FROM payload_links WHERE hash = ?;

-- name: ListLinks :many
SELECT * FROM payload_links WHERE hash > ? ORDER BY hash LIMIT ?;

-- name: DeleteLink :one
DELETE FROM payload_links WHERE hash = ? RETURNING parent, payload;

-- name: DeletePayload :execrows
DELETE FROM payloads WHERE hash = ?;
