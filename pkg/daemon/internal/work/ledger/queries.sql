-- name: AddToLedger :exec
INSERT INTO ledger (principal, hour, profile, model, project, day, requests, unknown, surcharge, input, cached, cache_write, output, reasoning)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, unknown = unknown + excluded.unknown, surcharge = surcharge + excluded.surcharge,
    input = input + excluded.input, cached = cached + excluded.cached, cache_write = cache_write + excluded.cache_write,
    output = output + excluded.output, reasoning = reasoning + excluded.reasoning;

-- name: AddToTotals :exec
INSERT INTO ledger_totals (principal, profile, requests, unknown, input, cached, output) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, unknown = unknown + excluded.unknown,
    input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output;

-- name: ListTotals :many
SELECT * FROM ledger_totals;

-- name: GetSpent :one
SELECT CAST(total(input + output + surcharge) AS INTEGER) FROM ledger WHERE principal = ? AND hour >= ?;

-- name: GetUsualCost :one
-- 0 while no request has reported anything.
SELECT CAST(total(input + output) / max(total(requests - unknown), 1) AS INTEGER) FROM ledger_totals WHERE principal = ?;

-- name: Report :many
-- The principals come first, so that only the hours that are asked for are read.
SELECT CAST(CASE CAST(@group_by AS TEXT)
        WHEN 'token' THEN ledger.principal WHEN 'profile' THEN ledger.profile WHEN 'model' THEN ledger.model WHEN 'project' THEN ledger.project
        WHEN 'hour' THEN ledger.hour ELSE ledger.day
    END AS TEXT) AS name,
    CAST(sum(ledger.requests) AS INTEGER) AS requests, CAST(sum(ledger.unknown) AS INTEGER) AS unknown, CAST(sum(ledger.input) AS INTEGER) AS input,
    CAST(sum(ledger.cached) AS INTEGER) AS cached, CAST(sum(ledger.cache_write) AS INTEGER) AS cache_write,
    CAST(sum(ledger.output) AS INTEGER) AS output, CAST(sum(ledger.reasoning) AS INTEGER) AS reasoning
FROM ledger
WHERE ledger.hour >= @since
  AND ledger.principal IN (SELECT known.principal FROM ledger_totals AS known WHERE CAST(@principal AS TEXT) = '' OR known.principal = @principal)
GROUP BY 1 ORDER BY 1;
