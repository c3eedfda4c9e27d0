-- These tables hold what the edits in force add up to. All of it can be made again from `edits` and `results`.
-- `since` is the edit that added a row, and `until` the edit that ended it.

-- Which track an item is in, from `first` to `last`. `kind`, `edit`, `number` and `frame` name the item.
CREATE TABLE placements (
    id INTEGER PRIMARY KEY,
    layer TEXT NOT NULL REFERENCES layers ON DELETE CASCADE,
    -- 0 is model output, 1 a drawn object, 2 a removal and 3 a prompt.
    kind INTEGER NOT NULL,
    edit INTEGER NOT NULL,
    number INTEGER NOT NULL,
    frame INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    -- NULL for detections whose track was deleted.
    track INTEGER,
    -- The frames that a prompt has decided.
    decided_first INTEGER NOT NULL,
    decided_last INTEGER NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER
) STRICT;
CREATE INDEX placements_in_time ON placements (layer, kind, edit, number, frame, since);
CREATE INDEX placements_by_since ON placements (since);
CREATE INDEX placements_by_until ON placements (until) WHERE until IS NOT NULL;
CREATE INDEX placements_by_item ON placements (layer, kind, edit, number, last) WHERE until IS NULL;
CREATE INDEX placements_by_track ON placements (layer, kind, track, last) WHERE until IS NULL;
CREATE INDEX placements_by_frame ON placements (layer, frame) WHERE until IS NULL AND kind IN (1, 2);
CREATE INDEX prompts_by_first ON placements (layer, track, decided_first) WHERE until IS NULL AND kind = 3;
CREATE INDEX prompts_by_last ON placements (layer, track, decided_last) WHERE until IS NULL AND kind = 3;

-- A track's name, label and extent after each edit that changed them. The row with the highest `since` holds.
CREATE TABLE track_states (
    layer TEXT NOT NULL REFERENCES layers ON DELETE CASCADE,
    track INTEGER NOT NULL,
    since INTEGER NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (layer, track, since)
) STRICT, WITHOUT ROWID;
CREATE INDEX track_states_by_since ON track_states (since);

-- It rises whenever an edit to the track is made, undone or redone.
CREATE TABLE track_revisions (
    layer TEXT NOT NULL REFERENCES layers ON DELETE CASCADE,
    track INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (layer, track)
) STRICT, WITHOUT ROWID;

-- The detector's track `number` has no object outside these frames.
CREATE TABLE detected_frames (
    layer TEXT NOT NULL REFERENCES layers ON DELETE CASCADE,
    number INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (layer, number)
) STRICT, WITHOUT ROWID;

-- One row for each object in the results of a propagation that is in force.
CREATE TABLE masks (
    layer TEXT NOT NULL REFERENCES layers ON DELETE CASCADE,
    pass INTEGER NOT NULL,
    frame INTEGER NOT NULL,
    number INTEGER NOT NULL,
    -- The later pass that has reached this frame for the same track.
    replaced_by INTEGER,
    PRIMARY KEY (layer, pass, frame, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX masks_by_frame ON masks (layer, frame) WHERE replaced_by IS NULL;
CREATE INDEX masks_by_replacement ON masks (replaced_by) WHERE replaced_by IS NOT NULL;

-- The masks that replace a drawn object once they have reached its frame.
CREATE TABLE corrections (
    drawn INTEGER NOT NULL REFERENCES edits ON DELETE CASCADE,
    pass INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (drawn, pass, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX corrections_by_pass ON corrections (pass);

-- What each edit is about, so that those which rest on each other are found without reading the log.
CREATE TABLE claims (
    subject TEXT NOT NULL,
    is_undone INTEGER NOT NULL,
    edit INTEGER NOT NULL REFERENCES edits ON DELETE CASCADE,
    PRIMARY KEY (subject, is_undone, edit)
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_by_edit ON claims (edit);

-- An annotation after each edit that changed it. `until` is the largest integer while the row holds.
CREATE TABLE annotation_states (
    id INTEGER PRIMARY KEY,
    media TEXT NOT NULL REFERENCES media ON DELETE CASCADE,
    annotation TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    state TEXT NOT NULL
) STRICT;
CREATE INDEX annotation_states_by_media ON annotation_states (media, until);
CREATE INDEX annotation_states_by_annotation ON annotation_states (annotation, since);

-- The tracks that each of those states is about.
CREATE TABLE annotated_tracks (
    state INTEGER NOT NULL REFERENCES annotation_states ON DELETE CASCADE,
    layer TEXT NOT NULL,
    track INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (state, track)
) STRICT, WITHOUT ROWID;
CREATE INDEX annotated_tracks_by_track ON annotated_tracks (layer, track, until);

DROP INDEX edits_by_media;
DROP INDEX edits_by_layer;
CREATE INDEX edits_by_media ON edits (media, is_undone, author);
CREATE INDEX edits_by_layer ON edits (layer, is_undone);
CREATE INDEX results_by_pass ON results (layer, pass, frame);
-- Each read of a layer asks for its media's rendition and unfinished jobs, and each correction leaves a finished one.
CREATE INDEX jobs_by_media_and_state ON jobs (media, state);
CREATE INDEX jobs_by_media_and_kind ON jobs (media, kind);

-- Media for which the tables above are still to be filled.
CREATE TABLE unindexed_media (media TEXT PRIMARY KEY REFERENCES media ON DELETE CASCADE) STRICT;
INSERT INTO unindexed_media SELECT media FROM layers UNION SELECT media FROM edits;
