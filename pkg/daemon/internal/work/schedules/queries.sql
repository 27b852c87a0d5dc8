-- name: PutSchedule :exec
INSERT INTO schedules (id, name, principal, state, due_at, detail, work) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET state = excluded.state, due_at = excluded.due_at, detail = excluded.detail, work = excluded.work;

-- name: GetSchedule :one
SELECT * FROM schedules WHERE id = ?;

-- name: FindByName :many
SELECT * FROM schedules WHERE name = @name AND name <> '' AND (CAST(@principal AS TEXT) = '' OR principal = @principal) LIMIT 2;

-- name: FindInRange :many
SELECT * FROM schedules WHERE id >= @low AND id < @high AND (CAST(@principal AS TEXT) = '' OR principal = @principal) LIMIT 2;

-- name: ListSchedules :many
SELECT * FROM schedules WHERE seq < @before AND (CAST(@principal AS TEXT) = '' OR principal = @principal) ORDER BY seq DESC LIMIT @max_rows;

-- name: ListDueTimes :many
SELECT id, due_at FROM schedules WHERE due_at > 0 ORDER BY due_at;

-- name: CountByState :many
SELECT state, count(*) AS schedules FROM schedules GROUP BY state;

-- name: DeleteSchedule :exec
DELETE FROM schedules WHERE id = ?;

-- name: InsertStart :exec
INSERT INTO schedule_starts (schedule_id, due_at, at, state, work_id, missed, message) VALUES (?, ?, ?, ?, ?, ?, ?);

-- name: UpdateStart :exec
UPDATE schedule_starts SET state = ?, message = ? WHERE seq = ?;

-- name: GetStartOfWork :one
SELECT * FROM schedule_starts WHERE work_id = ? AND work_id <> '';

-- name: ListRunningWork :many
SELECT work_id FROM schedule_starts WHERE schedule_id = ? AND state = 'running';

-- name: ListStarts :many
SELECT * FROM schedule_starts WHERE schedule_id = ? ORDER BY seq DESC LIMIT ?;

-- name: TrimStarts :exec
DELETE FROM schedule_starts
WHERE schedule_starts.schedule_id = @schedule_id AND schedule_starts.state <> 'running' AND schedule_starts.seq NOT IN (
    SELECT kept.seq FROM schedule_starts AS kept WHERE kept.schedule_id = @schedule_id ORDER BY kept.seq DESC LIMIT 100);
