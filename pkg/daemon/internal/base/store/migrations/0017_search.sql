-- +goose Up
-- The words of each audit entry that a transcript shows. A row's docid is its job's seq and then the entry's,
-- 32 bits each. FTS4 keeps an index of its own for each "language", which here is a run of jobs.
CREATE VIRTUAL TABLE search_words USING fts4(words, tokenize=simple, matchinfo=fts3, languageid=shard);

-- The last audit entry that has been indexed, and the highest shard. Older work is indexed after the start.
CREATE TABLE search_progress (
    audit_seq INTEGER NOT NULL,
    shard INTEGER NOT NULL
) STRICT;
INSERT INTO search_progress (audit_seq, shard) VALUES (0, 0);
