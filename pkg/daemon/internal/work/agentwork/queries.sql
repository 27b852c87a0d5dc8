-- name: GetWorker :one
SELECT checkpoint, task FROM agent_workers JOIN agent_tasks USING (attempt_id) WHERE agent_workers.attempt_id = ?;

-- name: SaveCheckpoint :exec
INSERT INTO agent_workers (attempt_id, checkpoint) VALUES (?, ?)
ON CONFLICT (attempt_id) DO UPDATE SET checkpoint = excluded.checkpoint;

-- name: InsertTask :exec
INSERT INTO agent_tasks (attempt_id, task) VALUES (?, ?);

-- name: DeleteWorker :exec
DELETE FROM agent_workers WHERE attempt_id = ?;

-- name: GetSetup :one
SELECT attempt_id, done FROM worktree_setups WHERE workspace_id = ?;

-- name: SaveSetup :exec
INSERT INTO worktree_setups (workspace_id, attempt_id, done) VALUES (?, ?, ?)
ON CONFLICT (workspace_id) DO UPDATE SET attempt_id = excluded.attempt_id, done = excluded.done;
