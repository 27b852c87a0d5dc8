-- name: InsertJob :execlastid
INSERT INTO jobs (id, name, group_name, principal, execution, state, profile, priority, foreground, node, workspace, attempt_id, fence, resume_at, created_at, detail)
VALUES (?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?, ?, '', 0, 0, ?, ?);

-- name: UpdateJob :execrows
-- Zero rows means that the job has moved on since it was read.
UPDATE jobs
SET state = @state, profile = @profile, priority = @priority, foreground = @foreground, node = @node, workspace = @workspace,
    attempt_id = @attempt_id, fence = @fence, resume_at = @resume_at, taken_over = @taken_over, prunable_since = @prunable_since, detail = @detail
WHERE seq = @seq AND state = @old_state AND fence = @old_fence;

-- name: GetJob :one
SELECT * FROM jobs WHERE id = ?;

-- name: GetJobBySeq :one
SELECT * FROM jobs WHERE seq = ?;

-- name: FindJobsByName :many
SELECT * FROM jobs
WHERE name = @name AND name <> '' AND seq < @before AND (CAST(@principal AS TEXT) = '' OR principal = @principal)
ORDER BY seq DESC LIMIT @max_rows;

-- name: FindJobsInRange :many
SELECT * FROM jobs
WHERE id >= @low AND id < @high AND (CAST(@principal AS TEXT) = '' OR principal = @principal)
LIMIT 2;

-- name: ListJobSeqs :many
SELECT seq FROM jobs
WHERE state = @state AND execution = @execution AND principal = @principal AND seq < @before
ORDER BY seq DESC LIMIT @max_rows;

-- name: ListGroupSeqs :many
SELECT seq FROM jobs
WHERE group_name = @group_name AND group_name <> '' AND seq < @before
  AND (CAST(@principal AS TEXT) = '' OR principal = @principal) AND (CAST(@state AS TEXT) = '' OR state = @state)
  AND instr(CAST(@executions AS TEXT), execution) > 0 AND (CAST(@node AS TEXT) = '' OR node = @node)
ORDER BY seq DESC LIMIT @max_rows;

-- name: ListNodeSeqs :many
SELECT seq FROM jobs
WHERE node = @node AND node <> '' AND seq < @before
  AND (CAST(@principal AS TEXT) = '' OR principal = @principal) AND (CAST(@state AS TEXT) = '' OR state = @state)
  AND instr(CAST(@executions AS TEXT), execution) > 0
ORDER BY seq DESC LIMIT @max_rows;

-- name: ListSeqsAmong :many
SELECT jobs.seq FROM json_each(CAST(@seqs AS TEXT)) AS wanted CROSS JOIN jobs ON jobs.seq = wanted.value
WHERE jobs.seq < @before AND (CAST(@group_name AS TEXT) = '' OR jobs.group_name = @group_name)
  AND (CAST(@principal AS TEXT) = '' OR jobs.principal = @principal) AND (CAST(@state AS TEXT) = '' OR jobs.state = @state)
  AND instr(CAST(@executions AS TEXT), jobs.execution) > 0 AND (CAST(@node AS TEXT) = '' OR jobs.node = @node)
ORDER BY jobs.seq DESC LIMIT @max_rows;

-- name: ListLiveJobs :many
SELECT * FROM jobs WHERE attempt_id <> '';

-- name: ListTakenOverJobs :many
SELECT * FROM jobs WHERE taken_over = 1;

-- name: ListQueuedForegroundJobs :many
SELECT * FROM jobs WHERE state = 'queued' AND foreground = 1;

-- name: NextQueuedJob :one
SELECT * FROM jobs
WHERE jobs.state = 'queued' AND jobs.profile = @profile AND jobs.execution = @execution AND jobs.node = @node
  AND jobs.principal = @principal AND jobs.foreground = @foreground AND jobs.priority = @priority
  AND (jobs.workspace = '' OR CAST(@shared AS BOOLEAN)
    OR jobs.workspace NOT IN (SELECT live.workspace FROM jobs AS live WHERE live.attempt_id <> ''))
  AND jobs.workspace NOT IN (SELECT held.workspace FROM jobs AS held WHERE held.taken_over = 1)
  AND (CAST(@open AS BOOLEAN) AND (CAST(@models AS TEXT) = ''
      OR instr(CAST(@models AS TEXT), char(10) || coalesce(json_extract(jobs.detail, '$.model'), 'default') || char(10)) = 0)
    OR CAST(@fallback AS TEXT) <> '' AND json_extract(jobs.detail, '$.fallback') = CAST(@fallback AS TEXT))
ORDER BY jobs.seq LIMIT 1;

-- name: NextResumingJob :one
SELECT * FROM jobs WHERE resume_at > 0 ORDER BY resume_at LIMIT 1;

-- name: AddToCount :exec
INSERT INTO job_counts (state, profile, execution, node, principal, foreground, priority, jobs) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs;

-- name: ListCounts :many
SELECT * FROM job_counts WHERE jobs > 0;

-- name: ListActiveCounts :many
SELECT * FROM job_counts WHERE state IN ('queued', 'running', 'pause_requested', 'cancel_requested') AND jobs > 0;

-- name: CountQueued :one
SELECT CAST(total(jobs) AS INTEGER) FROM job_counts WHERE state = 'queued';

-- name: InsertFollowUp :exec
INSERT INTO follow_ups (job_id, turn, prompt_hash) VALUES (?, ?, ?);

-- name: GetFollowUp :one
SELECT prompt_hash FROM follow_ups WHERE job_id = ? AND turn = ?;

-- name: PostponeFollowUp :exec
UPDATE follow_ups SET turn = turn + 1 WHERE job_id = ? AND turn = ?;

-- name: DeleteFollowUpsAfter :exec
DELETE FROM follow_ups WHERE job_id = ? AND turn > ?;

-- name: InsertAttempt :exec
INSERT INTO attempts (job_id, fence, id, turn, state, started_at, ended_at, detail) VALUES (?, ?, ?, ?, 'running', ?, 0, '{}');

-- name: FinishAttempt :exec
UPDATE attempts SET state = ?, ended_at = ?, detail = ? WHERE job_id = ? AND fence = ? AND state = 'running';

-- name: ListAttempts :many
SELECT * FROM attempts WHERE job_id = ? AND fence > ? ORDER BY fence LIMIT ?;

-- name: ListPrunableJobs :many
SELECT * FROM jobs
WHERE prunable_since > 0 AND prunable_since >= @since AND prunable_since < @before AND (prunable_since > @since OR seq > @after)
ORDER BY prunable_since, seq LIMIT @max_rows;

-- name: ListUnfinishedJobsWithPlace :many
SELECT * FROM jobs WHERE state IN ('queued', 'running', 'pause_requested', 'paused', 'cancel_requested') AND workspace <> '';

-- name: ListOldestInLine :many
SELECT * FROM jobs
WHERE state = @state AND profile = @profile AND execution = @execution AND node = @node AND principal = @principal AND foreground = @foreground AND priority = @priority
ORDER BY seq LIMIT @max_rows;

-- name: GetLiveJobInWorkspace :one
SELECT * FROM jobs WHERE attempt_id <> '' AND workspace = ? LIMIT 1;

-- name: GetTakenOverJobInWorkspace :one
SELECT * FROM jobs WHERE taken_over = 1 AND workspace = ? LIMIT 1;
