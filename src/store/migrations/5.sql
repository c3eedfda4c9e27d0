-- A job need not be about one media item. The column is replaced, since SQLite cannot drop a NOT NULL.
DROP INDEX jobs_by_media;
DROP INDEX jobs_by_media_and_state;
DROP INDEX jobs_by_media_and_kind;
ALTER TABLE jobs RENAME COLUMN media TO required_media;
ALTER TABLE jobs ADD COLUMN media TEXT REFERENCES media ON DELETE CASCADE;
UPDATE jobs SET media = required_media;
ALTER TABLE jobs DROP COLUMN required_media;
CREATE INDEX jobs_by_media_and_state ON jobs (media, state);
CREATE INDEX jobs_by_media_and_kind ON jobs (media, kind);

-- The items that a job on many has yet to finish, in order. An item that is deleted leaves the job.
CREATE TABLE job_items (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    media TEXT NOT NULL REFERENCES media ON DELETE CASCADE,
    PRIMARY KEY (job, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX job_items_by_media ON job_items (media);
