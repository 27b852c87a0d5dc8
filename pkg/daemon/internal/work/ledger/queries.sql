-- name: AddToLedger :one
-- An hour keeps the day that it was first given, even if the time zone changes.
INSERT INTO ledger (principal, hour, profile, model, project, day, requests, unknown, surcharge, input, cached, cache_write, output, reasoning)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, unknown = unknown + excluded.unknown, surcharge = surcharge + excluded.surcharge,
    input = input + excluded.input, cached = cached + excluded.cached, cache_write = cache_write + excluded.cache_write,
    output = output + excluded.output, reasoning = reasoning + excluded.reasoning
RETURNING day;

-- name: AddToDays :exec
INSERT INTO ledger_days (principal, day, profile, model, project, first_hour, last_hour, requests, unknown, input, cached, cache_write, output, reasoning)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET first_hour = min(first_hour, excluded.first_hour), last_hour = max(last_hour, excluded.last_hour),
    requests = requests + excluded.requests, unknown = unknown + excluded.unknown,
    input = input + excluded.input, cached = cached + excluded.cached, cache_write = cache_write + excluded.cache_write,
    output = output + excluded.output, reasoning = reasoning + excluded.reasoning;

-- name: AddToTotals :exec
INSERT INTO ledger_totals (principal, profile, requests, unknown, input, cached, cache_write, output, reasoning) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, unknown = unknown + excluded.unknown,
    input = input + excluded.input, cached = cached + excluded.cached, cache_write = cache_write + excluded.cache_write,
    output = output + excluded.output, reasoning = reasoning + excluded.reasoning;

-- name: ListTotals :many
SELECT * FROM ledger_totals;

-- name: GetBalance :one
-- The usual cost of a request is 0 while none has reported anything.
SELECT CAST((SELECT total(ledger.input + ledger.output + ledger.surcharge) FROM ledger WHERE ledger.principal = @principal AND ledger.hour >= @since) AS INTEGER) AS spent,
    CAST(total(known.input + known.output) / max(total(known.requests - known.unknown), 1) AS INTEGER) AS usual
FROM ledger_totals AS known WHERE known.principal = @principal;

-- name: Report :many
-- Whole days come from their sums, and the rest of the first day from its hours.
SELECT CAST(CASE CAST(@group_by AS TEXT)
        WHEN 'token' THEN spent.principal WHEN 'profile' THEN spent.profile WHEN 'model' THEN spent.model WHEN 'project' THEN spent.project ELSE spent.day
    END AS TEXT) AS name,
    CAST(sum(spent.requests) AS INTEGER) AS requests, CAST(sum(spent.unknown) AS INTEGER) AS unknown, CAST(sum(spent.input) AS INTEGER) AS input,
    CAST(sum(spent.cached) AS INTEGER) AS cached, CAST(sum(spent.cache_write) AS INTEGER) AS cache_write,
    CAST(sum(spent.output) AS INTEGER) AS output, CAST(sum(spent.reasoning) AS INTEGER) AS reasoning
FROM (
    SELECT whole.principal, whole.profile, whole.model, whole.project, whole.day,
        whole.requests, whole.unknown, whole.input, whole.cached, whole.cache_write, whole.output, whole.reasoning
    FROM ledger_days AS whole WHERE whole.first_hour >= @since
    UNION ALL
    SELECT ledger.principal, ledger.profile, ledger.model, ledger.project, ledger.day,
        ledger.requests, ledger.unknown, ledger.input, ledger.cached, ledger.cache_write, ledger.output, ledger.reasoning
    FROM ledger_days AS begun CROSS JOIN ledger
    WHERE begun.first_hour < @since AND begun.last_hour >= @since
      AND ledger.principal = begun.principal AND ledger.hour >= @since AND ledger.hour <= begun.last_hour
      AND ledger.day = begun.day AND ledger.profile = begun.profile AND ledger.model = begun.model AND ledger.project = begun.project
) AS spent
WHERE CAST(@principal AS TEXT) = '' OR spent.principal = @principal
GROUP BY 1 ORDER BY 1;

-- name: ReportByHour :many
-- Each principal's hours are summed in the order of the key, which leaves far fewer rows to sort.
SELECT CAST(hours.hour AS TEXT) AS name,
    CAST(sum(hours.requests) AS INTEGER) AS requests, CAST(sum(hours.unknown) AS INTEGER) AS unknown, CAST(sum(hours.input) AS INTEGER) AS input,
    CAST(sum(hours.cached) AS INTEGER) AS cached, CAST(sum(hours.cache_write) AS INTEGER) AS cache_write,
    CAST(sum(hours.output) AS INTEGER) AS output, CAST(sum(hours.reasoning) AS INTEGER) AS reasoning
FROM (
    SELECT ledger.hour, sum(ledger.requests) AS requests, sum(ledger.unknown) AS unknown, sum(ledger.input) AS input, sum(ledger.cached) AS cached,
        sum(ledger.cache_write) AS cache_write, sum(ledger.output) AS output, sum(ledger.reasoning) AS reasoning
    FROM ledger
    WHERE ledger.hour >= @since
      AND ledger.principal IN (SELECT known.principal FROM ledger_totals AS known WHERE CAST(@principal AS TEXT) = '' OR known.principal = @principal)
    GROUP BY ledger.principal, ledger.hour
) AS hours
GROUP BY hours.hour ORDER BY hours.hour;
