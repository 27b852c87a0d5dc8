-- +goose Up
-- What has been spent, summed for each hour of the service's clock. Pruning leaves it alone.
CREATE TABLE ledger (
    principal TEXT NOT NULL,
    hour INTEGER NOT NULL,
    profile TEXT NOT NULL,
    model TEXT NOT NULL,
    project TEXT NOT NULL,
    day TEXT NOT NULL,
    requests INTEGER NOT NULL,
    -- The requests that may have used more than they reported, and what a budget is charged for that.
    unknown INTEGER NOT NULL,
    surcharge INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    reasoning INTEGER NOT NULL,
    PRIMARY KEY (principal, hour, profile, model, project)
) STRICT, WITHOUT ROWID;

-- The same over all time, so that neither a scrape nor a request reads the ledger whole.
CREATE TABLE ledger_totals (
    principal TEXT NOT NULL,
    profile TEXT NOT NULL,
    requests INTEGER NOT NULL,
    unknown INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    output INTEGER NOT NULL,
    PRIMARY KEY (principal, profile)
) STRICT, WITHOUT ROWID;

-- An earlier attempt does not say which profile it ran on, so both halves of a fallback count for the last.
INSERT INTO ledger (principal, hour, profile, model, project, day, requests, unknown, surcharge, input, cached, cache_write, output, reasoning)
SELECT jobs.principal, unixepoch(strftime('%Y-%m-%d %H:00', attempts.ended_at / 1000000, 'unixepoch', 'localtime'), 'utc') * 1000000,
    jobs.profile, coalesce(json_extract(jobs.detail, '$.model'), 'default'),
    coalesce(json_extract(jobs.detail, '$.place.checkout'), CASE json_extract(jobs.detail, '$.place.kind') WHEN 'directory' THEN json_extract(jobs.detail, '$.place.dir') ELSE '' END),
    min(date(attempts.ended_at / 1000000, 'unixepoch', 'localtime')), count(*),
    sum(coalesce(json_extract(attempts.detail, '$.error.code'), '') IN ('job_canceled', 'job_paused', 'job_timed_out', 'job_interrupted', 'worker_failed', 'out_of_memory', 'provider_failed')), 0,
    coalesce(sum(json_extract(attempts.detail, '$.usage.input_tokens')), 0), coalesce(sum(json_extract(attempts.detail, '$.usage.cached_input_tokens')), 0),
    coalesce(sum(json_extract(attempts.detail, '$.usage.cache_write_tokens')), 0), coalesce(sum(json_extract(attempts.detail, '$.usage.output_tokens')), 0),
    coalesce(sum(json_extract(attempts.detail, '$.usage.reasoning_tokens')), 0)
FROM attempts JOIN jobs ON jobs.id = attempts.job_id
WHERE attempts.ended_at > 0 AND jobs.execution IN ('inference', 'agent')
GROUP BY 1, 2, 3, 4, 5;

INSERT INTO ledger_totals (principal, profile, requests, unknown, input, cached, output)
SELECT principal, profile, sum(requests), sum(unknown), sum(input), sum(cached), sum(output) FROM ledger GROUP BY principal, profile;

-- The usage windows that the CLIs last reported, so that a reserve holds across a restart.
CREATE TABLE usage_windows (
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    used_percent REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    PRIMARY KEY (account, name)
) STRICT, WITHOUT ROWID;
