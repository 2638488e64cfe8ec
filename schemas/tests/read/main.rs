//! The reader's tests, in one binary. Each builds a small repo in memory.

mod agents;
mod files;
mod frontmatter;
mod hidden;
mod lists;
mod losses;
mod packages;
mod properties;
mod repo;
mod settings;
mod skills;
mod slips;
mod texts;
