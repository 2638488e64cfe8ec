//! What a team knows, and what members add to it: documents, learnings, votes, usage and archives.

mod archive;
mod contribute;
mod corpus;
mod credit;
mod folder;
mod username;

pub use self::archive::{
    Archive, NOTES_FOLDER, ReadArchive, SessionNote, SessionNotes, SessionPolicy, SetBy, Starter,
};
pub use self::contribute::{Contribution, Learning, LearningQueue, SendOutcome, slug_of};
pub use self::corpus::{Corpus, CorpusItem, INDEX_FOLDER, Knowledge, KnowledgeKind};
pub use self::credit::{
    Credit, DocumentUse, Mention, Recalled, Reporting, ResourceUse, Tracker, Usage,
};
