-- name: InsertToken :exec
INSERT INTO tokens (id, name, secret_hash, authority, created_at, expires_at, revoked_at) VALUES (?, ?, ?, ?, ?, ?, 0);

-- name: GetTokenBySecret :one
SELECT * FROM tokens WHERE secret_hash = ?;

-- name: GetTokenByName :one
SELECT * FROM tokens WHERE name = ? AND revoked_at = 0;

-- name: ListTokensInRange :many
SELECT * FROM tokens WHERE id >= @low AND id < @high LIMIT 2;

-- name: ListTokens :many
SELECT * FROM tokens WHERE seq > ? ORDER BY seq LIMIT ?;

-- name: SetTokenSecret :exec
UPDATE tokens SET secret_hash = ? WHERE id = ?;

-- name: RevokeToken :exec
UPDATE tokens SET revoked_at = ? WHERE id = ? AND revoked_at = 0;

-- name: GetToken :one
SELECT * FROM tokens WHERE id = ?;

-- name: SetTokenAuthority :exec
UPDATE tokens SET authority = ? WHERE id = ?;
