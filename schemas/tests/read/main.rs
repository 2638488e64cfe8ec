//! The reader's tests, in one binary. Each builds a small repo in memory.

mod agents;
mod crews;
mod files;
mod frontmatter;
mod hidden;
mod json_schemas;
mod limits;
mod lists;
mod losses;
mod packages;
mod properties;
mod repo;
mod saved;
mod settings;
mod skills;
mod slips;
mod texts;
mod validate;
mod workflows;
