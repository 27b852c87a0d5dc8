-- name: PutPayload :execrows
-- Zero rows means that the payload is already stored.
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

-- name: DeleteLink :exec
DELETE FROM payload_links WHERE hash = ?;

-- name: DeletePayload :exec
DELETE FROM payloads WHERE hash = ?;

-- name: GetPayloadSize :one
SELECT CAST(length(data) AS INTEGER) FROM payloads WHERE hash = ?;

-- name: AddShare :exec
INSERT INTO payload_shares (hash, shares) VALUES (?, 1) ON CONFLICT DO UPDATE SET shares = shares + 1;

-- name: GetShares :one
SELECT CAST(total(shares) AS INTEGER) FROM payload_shares WHERE hash = ?;

-- name: SetShares :exec
UPDATE payload_shares SET shares = ? WHERE hash = ?;

-- name: DeleteShares :exec
DELETE FROM payload_shares WHERE hash = ?;
