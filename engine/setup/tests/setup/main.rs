//! Joining and `doctor`, on real git repos and home folders.
#![cfg(unix)]

mod doctor;
mod join;
#[path = "../../../../tests/library/mod.rs"]
mod support;
