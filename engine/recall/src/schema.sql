CREATE TABLE state (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Numbers are never used twice, so a posting cannot come to mean another item.
CREATE TABLE items (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    copy TEXT NOT NULL, -- its name, and where its copy goes
    version TEXT NOT NULL,
    place TEXT, -- where the member has it already
    length INTEGER NOT NULL, -- of the body, in words
    entry TEXT NOT NULL -- JSON
);
CREATE TABLE texts (number INTEGER PRIMARY KEY, text TEXT NOT NULL);

-- See postings.rs for what a token is.
CREATE VIRTUAL TABLE search USING fts5(
    tokens, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '#'"
);
CREATE VIRTUAL TABLE postings USING fts5vocab(search, instance);

-- Words as written, in which to look for what a typo meant.
CREATE TABLE words (length INTEGER, word TEXT, PRIMARY KEY (length, word)) WITHOUT ROWID;

CREATE TABLE relations (
    source INTEGER NOT NULL, name TEXT NOT NULL, target INTEGER NOT NULL,
    PRIMARY KEY (name, source, target)
) WITHOUT ROWID;
CREATE INDEX relations_from ON relations (source);
CREATE INDEX relations_to ON relations (target);
CREATE TABLE votes (number INTEGER PRIMARY KEY, count INTEGER NOT NULL);
