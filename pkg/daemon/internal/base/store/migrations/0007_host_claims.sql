-- +goose Up
-- A row exists exactly while a host holds the job's live attempt.
CREATE TABLE host_claims (
    job_id TEXT NOT NULL PRIMARY KEY REFERENCES jobs (id),
    lease TEXT NOT NULL,
    receipt TEXT NOT NULL,
    rejected_answers INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
