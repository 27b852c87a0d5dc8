-- name: GetHead :one
SELECT seq, hash FROM audit_head;

-- name: SetHead :exec
UPDATE audit_head SET seq = ?, hash = ?;

-- name: InsertEntry :exec
INSERT INTO audit_entries (seq, time, kind, provenance, actor, job_id, attempt_id, detail, payload_hash, hash)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: ListEntries :many
SELECT * FROM audit_entries WHERE seq > @after AND seq <= @through ORDER BY seq LIMIT @max_rows;

-- name: ListJobEntries :many
SELECT * FROM audit_entries WHERE job_id = @job_id AND seq > @after AND seq <= @through
  AND (CAST(@kinds AS TEXT) = '' OR instr(',' || CAST(@kinds AS TEXT) || ',', ',' || kind || ',') > 0)
ORDER BY seq LIMIT @max_rows;

-- name: ListCitations :many
SELECT seq, payload_hash FROM audit_entries
WHERE job_id = @job_id AND seq > @after AND payload_hash <> '' ORDER BY seq LIMIT @max_rows;
