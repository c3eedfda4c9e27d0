-- The BLAKE3 hash of an imported file, by which it is known when its date or its place changes.
ALTER TABLE media ADD COLUMN digest TEXT;

-- What an imported file held at each earlier version, so that work on it returns when the content does.
CREATE TABLE earlier_versions (
    media TEXT NOT NULL REFERENCES media ON DELETE CASCADE,
    version INTEGER NOT NULL,
    -- NULL where format 2 raised the version, which it also did for a mere change of date.
    digest TEXT,
    PRIMARY KEY (media, version)
) STRICT;
INSERT INTO earlier_versions
SELECT media.id, media_version, NULL
FROM (SELECT media, media_version FROM layers UNION SELECT media, media_version FROM edits) AS work
JOIN media ON media.id = work.media
WHERE media_version < media.version;

-- Files to read once more: imports for their digest, and photos whose levels may need stretching.
CREATE TABLE unread_media (media TEXT PRIMARY KEY REFERENCES media ON DELETE CASCADE) STRICT;
INSERT INTO unread_media
SELECT id FROM media WHERE import_path IS NOT NULL OR content_type IN ('image/png', 'image/tiff');

-- Who may undo it. NULL is anyone.
ALTER TABLE edits ADD COLUMN author TEXT;

-- What cancelled and failed jobs left undone. It outlives the job's row.
CREATE TABLE remainders (
    job TEXT PRIMARY KEY,
    layer TEXT NOT NULL REFERENCES layers ON DELETE CASCADE,
    kind TEXT NOT NULL,
    done INTEGER NOT NULL,
    total INTEGER NOT NULL,
    settings TEXT NOT NULL,
    checkpoint BLOB
) STRICT;
CREATE INDEX remainders_by_layer ON remainders (layer);
INSERT INTO remainders
SELECT id, layer, kind, done, total, settings, NULL
FROM jobs WHERE state IN ('cancelled', 'failed') AND done < total AND layer IN (SELECT id FROM layers);
-- Analyses whose jobs were cleared.
INSERT INTO remainders
SELECT id, id, 'analysis', done, total, settings, NULL
FROM (
    SELECT id, settings, (settings ->> 'last') - (settings ->> 'first') + 1 AS total,
        coalesce((SELECT max(frame) FROM results WHERE layer = layers.id AND pass = 0) - (settings ->> 'first') + 1, 0) AS done
    FROM layers
    WHERE settings ->> 'stride' IS NOT NULL AND id NOT IN (SELECT layer FROM jobs WHERE kind = 'analysis')
)
WHERE done < total;
