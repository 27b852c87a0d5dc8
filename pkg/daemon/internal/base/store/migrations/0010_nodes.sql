-- +goose Up
CREATE TABLE nodes (
    name TEXT NOT NULL PRIMARY KEY CHECK (name <> 'local'),
    -- JSON: the SSH destination, the pinned host keys and the agent's socket.
    remote TEXT NOT NULL
) STRICT;
