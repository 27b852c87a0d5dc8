-- name: GetPaused :one
SELECT paused FROM scheduler;

-- name: SetPaused :execrows
UPDATE scheduler SET paused = @paused WHERE paused <> @paused;
