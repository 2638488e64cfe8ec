-- How an undo gets a document's earlier bytes back. `document` is a hash of its path and of the
-- bytes that the run left, and `content` a row of `contents`.
CREATE TABLE IF NOT EXISTS reversals (
    run INTEGER NOT NULL,
    document BLOB NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (run, document)
) WITHOUT ROWID;
