-- +goose Up
-- Until this format, only the audit trail said that a workspace was merged or cleaned.
CREATE TABLE fates (id TEXT NOT NULL PRIMARY KEY, patch TEXT NOT NULL) STRICT;

INSERT INTO fates (id, patch)
SELECT id, json_group_object(name, json(value)) FROM (
    SELECT json_extract(detail, '$.workspace_of') AS id, max(seq) AS latest,
        iif(kind = 'workspace.merge', 'merged', 'cleaned') AS name,
        json_object(
            'at', strftime('%Y-%m-%dT%H:%M:%fZ', time / 1000000.0, 'unixepoch'),
            'into', json_extract(detail, '$.into'), 'commit', json_extract(detail, '$.commit')
        ) AS value, kind, job_id
    FROM audit_entries WHERE kind IN ('workspace.merge', 'workspace.clean') GROUP BY 1, kind
) AS changes
-- A job that went on afterwards has newer work. A private folder was made again for it.
WHERE kind = 'workspace.clean' AND id NOT IN (SELECT jobs.id FROM jobs WHERE json_extract(jobs.detail, '$.place.kind') = 'private')
   OR job_id = '' OR NOT EXISTS (
    SELECT 1 FROM audit_entries AS later WHERE later.job_id = changes.job_id AND later.seq > latest AND later.attempt_id <> ''
)
GROUP BY id;

UPDATE jobs SET detail = json_patch(detail, (SELECT patch FROM fates WHERE fates.id = jobs.id)) WHERE id IN (SELECT id FROM fates);
UPDATE workflows SET detail = json_patch(detail, (SELECT patch FROM fates WHERE fates.id = workflows.id)) WHERE id IN (SELECT id FROM fates);
UPDATE agents SET detail = json_patch(detail, (SELECT patch FROM fates WHERE fates.id = agents.id)) WHERE id IN (SELECT id FROM fates);
DROP TABLE fates;
