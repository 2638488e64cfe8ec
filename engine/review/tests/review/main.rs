//! Validation and the pull-request plan, on real git repos.
#![cfg(unix)]

mod plan;
#[path = "../../../../tests/library/mod.rs"]
mod support;
mod validate;
