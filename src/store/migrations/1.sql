CREATE TABLE media (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created_at TEXT NOT NULL,
    -- NULL for an upload, whose file is originals/ID.
    import_path TEXT UNIQUE,
    -- Rises when an imported source changes. The columns below describe this version.
    version INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    kind TEXT NOT NULL,
    content_type TEXT NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    frames INTEGER NOT NULL,
    duration_secs REAL NOT NULL,
    warnings TEXT NOT NULL,
    needs_rendition INTEGER NOT NULL,
    -- The type of renditions/ID, once that is complete.
    rendition_type TEXT
) STRICT;

CREATE TABLE frame_indexes (
    media TEXT PRIMARY KEY REFERENCES media ON DELETE CASCADE,
    msgpack BLOB NOT NULL
) STRICT;

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    media TEXT NOT NULL REFERENCES media ON DELETE CASCADE,
    media_version INTEGER NOT NULL,
    layer TEXT,
    state TEXT NOT NULL,
    -- The order within a lane.
    position INTEGER NOT NULL,
    done INTEGER NOT NULL,
    total INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    settings TEXT NOT NULL,
    checkpoint BLOB,
    error TEXT
) STRICT;
CREATE INDEX jobs_by_media ON jobs (media);
