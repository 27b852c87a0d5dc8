-- +goose Up
-- The node that an event concerns, for readers whose token is kept to some.
ALTER TABLE events ADD COLUMN node TEXT NOT NULL DEFAULT '';

CREATE TABLE bus_runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'closed', 'archiving', 'archived')),
    -- JSON, and empty unless the run was imported. Such members are only a record.
    imported_members TEXT NOT NULL CHECK (imported_members = '' OR state = 'archived'),
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX bus_runs_by_name ON bus_runs (name);

CREATE TABLE bus_members (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    run_id TEXT NOT NULL REFERENCES bus_runs (id),
    name TEXT NOT NULL,
    node TEXT NOT NULL,
    direct INTEGER NOT NULL DEFAULT 0 CHECK (direct IN (0, 1)),
    ended INTEGER NOT NULL DEFAULT 0 CHECK (ended IN (0, 1)),
    archived INTEGER NOT NULL DEFAULT 0 CHECK (archived IN (0, 1))
) STRICT;
CREATE INDEX bus_members_of_run ON bus_members (run_id);
CREATE INDEX bus_members_on_node ON bus_members (node) WHERE archived = 0;

CREATE TABLE bus_messages (
    seq INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES bus_runs (id),
    id TEXT NOT NULL,
    sender TEXT NOT NULL,
    sender_name TEXT NOT NULL,
    text_hash TEXT NOT NULL,
    reply_to TEXT NOT NULL,
    method TEXT NOT NULL CHECK (method IN ('inbox', 'direct')),
    created_at INTEGER NOT NULL,
    UNIQUE (run_id, id)
) STRICT;
CREATE INDEX bus_messages_of_run ON bus_messages (run_id, seq);

CREATE TABLE bus_deliveries (
    seq INTEGER PRIMARY KEY,
    message_seq INTEGER NOT NULL REFERENCES bus_messages (seq),
    id TEXT NOT NULL,
    recipient TEXT NOT NULL,
    recipient_name TEXT NOT NULL,
    -- Whose mail this is: a member's ID, a run's ID for its operator, or empty if it was imported.
    mailbox TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'on_node', 'read', 'submitted', 'included', 'uncertain', 'failed', 'canceled')),
    detail TEXT NOT NULL,
    -- Set while it takes a place in the inbox on its node.
    in_inbox INTEGER NOT NULL DEFAULT 0 CHECK (in_inbox IN (0, 1)),
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX bus_deliveries_of_message ON bus_deliveries (message_seq);
CREATE INDEX bus_deliveries_by_id ON bus_deliveries (id, mailbox);
CREATE INDEX bus_deliveries_by_state ON bus_deliveries (mailbox, state, seq);
CREATE INDEX bus_deliveries_in_inbox ON bus_deliveries (mailbox) WHERE in_inbox = 1;

CREATE TABLE bus_refusals (
    seq INTEGER PRIMARY KEY,
    sender TEXT NOT NULL REFERENCES bus_members (id),
    message_key TEXT NOT NULL,
    code TEXT NOT NULL,
    detail TEXT NOT NULL,
    time INTEGER NOT NULL,
    UNIQUE (sender, message_key)
) STRICT;
