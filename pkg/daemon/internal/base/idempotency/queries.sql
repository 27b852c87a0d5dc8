-- name: GetKey :one
SELECT body_hash, resource_id FROM idempotency_keys WHERE principal = ? AND operation = ? AND name = ?;

-- name: InsertKey :exec
INSERT INTO idempotency_keys (principal, operation, name, body_hash, resource_id) VALUES (?, ?, ?, ?, ?);
