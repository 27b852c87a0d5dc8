-- +goose Up

-- The files with which a checkout sets up the CLIs, as the owner last trusted them.
CREATE TABLE trusted_agent_files (
    node TEXT NOT NULL,
    checkout TEXT NOT NULL,
    -- A JSON list of nodeproto.AgentFile.
    files TEXT NOT NULL,
    PRIMARY KEY (node, checkout)
) STRICT;
