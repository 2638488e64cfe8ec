//! Drafts, push, import and change requests, on real git repos and home folders.
#![cfg(unix)]

mod change_requests;
mod drafts;
mod import;
mod push;
#[path = "../../../../tests/library/mod.rs"]
mod support;
