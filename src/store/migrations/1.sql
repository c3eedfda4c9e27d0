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
    error TEXT
) STRICT;
CREATE INDEX jobs_by_media ON jobs (media);

-- Apart from jobs, whose rows are rewritten at every frame, because one can be megabytes.
CREATE TABLE checkpoints (
    job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    msgpack BLOB NOT NULL
) STRICT;

CREATE TABLE layers (
    id TEXT PRIMARY KEY,
    media TEXT NOT NULL REFERENCES media ON DELETE CASCADE,
    media_version INTEGER NOT NULL,
    name TEXT NOT NULL,
    revision INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    frames INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    model TEXT NOT NULL,
    settings TEXT NOT NULL,
    next_track INTEGER NOT NULL
) STRICT;
CREATE INDEX layers_by_media ON layers (media);

-- Model output only. A row with no objects is a frame in which nothing was found.
CREATE TABLE results (
    layer TEXT NOT NULL REFERENCES layers ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    -- 0 for detection, or else the edit that asked for a propagation.
    pass INTEGER NOT NULL,
    time_secs REAL NOT NULL,
    objects BLOB NOT NULL,
    PRIMARY KEY (layer, frame, pass)
) STRICT;

CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    media TEXT NOT NULL REFERENCES media ON DELETE CASCADE,
    media_version INTEGER NOT NULL,
    -- NULL for annotations.
    layer TEXT REFERENCES layers ON DELETE CASCADE,
    -- NULL unless the edit bears on one frame only.
    frame INTEGER,
    edit TEXT NOT NULL,
    is_undone INTEGER NOT NULL
) STRICT;
CREATE INDEX edits_by_media ON edits (media, is_undone);
CREATE INDEX edits_by_layer ON edits (layer, frame);

CREATE TABLE presets (
    name TEXT PRIMARY KEY,
    preset TEXT NOT NULL
) STRICT;
