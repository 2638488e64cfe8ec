//! Validation and the pull-request plan, on real git repos.
#![cfg(unix)]

mod code;
mod comments;
mod complete;
mod danger;
mod fixture;
mod people;
mod plan;
#[path = "../../../../tests/library/mod.rs"]
mod support;
mod tools;
mod validate;
