-- name: InsertClaim :exec
INSERT INTO host_claims (job_id, lease, receipt) VALUES (?, ?, ?);

-- name: GetClaim :one
SELECT * FROM host_claims WHERE job_id = ?;

-- name: ListClaimedJobs :many
SELECT job_id FROM host_claims WHERE lease = ? ORDER BY job_id;

-- name: CountRejection :one
UPDATE host_claims SET rejected_answers = rejected_answers + 1 WHERE job_id = ? RETURNING rejected_answers;

-- name: DeleteClaim :exec
DELETE FROM host_claims WHERE job_id = ?;
