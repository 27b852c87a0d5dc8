-- +goose Up
-- The totals get every kind of token that the ledger has, so that the metrics split tokens in one way.
ALTER TABLE ledger_totals ADD COLUMN cache_write INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ledger_totals ADD COLUMN reasoning INTEGER NOT NULL DEFAULT 0;

UPDATE ledger_totals SET
    cache_write = (SELECT coalesce(sum(spent.cache_write), 0) FROM ledger_days AS spent WHERE spent.principal = ledger_totals.principal AND spent.profile = ledger_totals.profile),
    reasoning = (SELECT coalesce(sum(spent.reasoning), 0) FROM ledger_days AS spent WHERE spent.principal = ledger_totals.principal AND spent.profile = ledger_totals.profile);
