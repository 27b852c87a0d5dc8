-- name: InsertRun :exec
INSERT INTO bus_runs (id, name, state, imported_members, created_at) VALUES (?, ?, ?, ?, ?);

-- name: SetRunState :exec
UPDATE bus_runs SET state = ? WHERE id = ?;

-- name: GetRun :one
SELECT * FROM bus_runs WHERE id = ?;

-- name: FindRunsByName :many
-- The one that is not archived comes first.
SELECT * FROM bus_runs WHERE name = ? ORDER BY state = 'archived', seq DESC LIMIT 2;

-- name: FindRunsInRange :many
SELECT * FROM bus_runs WHERE id >= @low AND id < @high LIMIT 2;

-- name: ListRuns :many
SELECT * FROM bus_runs WHERE seq < @before ORDER BY seq DESC LIMIT @max_rows;

-- name: InsertMember :exec
INSERT INTO bus_members (id, run_id, name, node, direct) VALUES (?, ?, ?, ?, ?);

-- name: UpdateMember :exec
UPDATE bus_members SET direct = ?, ended = ?, archived = ? WHERE id = ?;

-- name: GetMember :one
SELECT * FROM bus_members WHERE id = ?;

-- name: ListMembers :many
SELECT * FROM bus_members WHERE run_id = ? ORDER BY seq;

-- name: ListMembersOnNode :many
SELECT * FROM bus_members WHERE node = ? AND archived = 0;

-- name: ListRecipientsOnNode :many
SELECT bus_members.id FROM bus_members
WHERE node = ? AND archived = 0
  AND EXISTS (SELECT 1 FROM bus_deliveries WHERE mailbox = bus_members.id AND state = 'queued');

-- name: InsertMessage :execlastid
INSERT INTO bus_messages (run_id, id, sender, sender_name, text_hash, reply_to, method, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?);

-- name: GetMessage :one
SELECT * FROM bus_messages WHERE run_id = ? AND id = ?;

-- name: GetMessageBySeq :one
SELECT * FROM bus_messages WHERE seq = ?;

-- name: ListMessages :many
SELECT * FROM bus_messages WHERE run_id = @run_id AND seq > @after ORDER BY seq LIMIT @max_rows;

-- name: CountMessages :one
SELECT count(*) FROM bus_messages WHERE run_id = ?;

-- name: InsertDelivery :exec
INSERT INTO bus_deliveries (message_seq, id, recipient, recipient_name, mailbox, state, detail, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?);

-- name: UpdateDelivery :exec
UPDATE bus_deliveries SET state = ?, detail = ?, in_inbox = ?, updated_at = ? WHERE seq = ?;

-- name: GetDelivery :one
SELECT * FROM bus_deliveries WHERE id = ? AND mailbox = ?;

-- name: ListDeliveries :many
SELECT * FROM bus_deliveries WHERE message_seq = ? ORDER BY seq;

-- name: ListQueued :many
SELECT * FROM bus_deliveries WHERE mailbox = @mailbox AND state = 'queued' ORDER BY seq LIMIT @max_rows;

-- name: CountInState :one
SELECT count(*) FROM bus_deliveries WHERE mailbox = ? AND state = ?;

-- name: CountInInbox :one
SELECT count(*) FROM bus_deliveries WHERE mailbox = ? AND in_inbox = 1;

-- name: CountCurrentDeliveries :many
SELECT bus_deliveries.state, count(*) AS deliveries
FROM bus_members JOIN bus_deliveries ON bus_deliveries.mailbox = bus_members.id
WHERE bus_members.archived = 0 GROUP BY bus_deliveries.state;

-- name: InsertRefusal :exec
INSERT INTO bus_refusals (sender, message_key, code, detail, time) VALUES (?, ?, ?, ?, ?);

-- name: GetRefusal :one
SELECT * FROM bus_refusals WHERE sender = ? AND message_key = ?;

-- name: ListRefusals :many
SELECT * FROM bus_refusals WHERE sender = ? ORDER BY seq DESC LIMIT 16;
