-- RTSP sources, which are pulled again at start-up. The URL keeps its password.
CREATE TABLE streams (
    name TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    settings TEXT NOT NULL
) STRICT;

-- The media that retention may delete.
CREATE TABLE recordings (
    media TEXT PRIMARY KEY REFERENCES media ON DELETE CASCADE,
    source TEXT NOT NULL
) STRICT;
