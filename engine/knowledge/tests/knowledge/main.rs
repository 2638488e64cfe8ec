//! Learnings and votes, on real git repos and home folders.
#![cfg(unix)]

mod contribute;
mod credit;
#[path = "../../../../tests/library/mod.rs"]
mod support;
