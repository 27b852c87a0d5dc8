-- +goose Up
-- The ledger summed for each day, so that a report reads single hours only for the day on which it begins.
CREATE TABLE ledger_days (
    principal TEXT NOT NULL,
    day TEXT NOT NULL,
    profile TEXT NOT NULL,
    model TEXT NOT NULL,
    project TEXT NOT NULL,
    first_hour INTEGER NOT NULL,
    last_hour INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    unknown INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    reasoning INTEGER NOT NULL,
    PRIMARY KEY (principal, day, profile, model, project)
) STRICT, WITHOUT ROWID;

INSERT INTO ledger_days (principal, day, profile, model, project, first_hour, last_hour, requests, unknown, input, cached, cache_write, output, reasoning)
SELECT principal, day, profile, model, project, min(hour), max(hour), sum(requests), sum(unknown), sum(input), sum(cached), sum(cache_write), sum(output), sum(reasoning)
FROM ledger GROUP BY principal, day, profile, model, project;
