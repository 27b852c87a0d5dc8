-- name: InsertCall :exec
INSERT INTO tool_calls (job_id, awaiting, call_id, detail) VALUES (?, ?, ?, ?);

-- name: GetOpenCall :one
-- The newest, since nothing obliges a model to use an ID only once.
SELECT seq, detail FROM tool_calls
WHERE awaiting = @awaiting AND awaiting <> '' AND call_id = @call_id
ORDER BY seq DESC LIMIT 1;

-- name: CloseCall :exec
UPDATE tool_calls SET awaiting = '', detail = @detail WHERE seq = @seq;

-- name: ListCalls :many
SELECT seq, detail FROM tool_calls WHERE job_id = @job_id AND seq > @after ORDER BY seq LIMIT @max_rows;

-- name: DeleteCalls :exec
DELETE FROM tool_calls WHERE job_id = ?;

-- name: ListOpenCalls :many
SELECT detail FROM tool_calls WHERE awaiting = ? AND awaiting <> '' ORDER BY seq;
