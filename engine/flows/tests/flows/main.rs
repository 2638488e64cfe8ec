//! Workflows and crews, driven through their API against scripted models and tools.

#![cfg(unix)]

mod crew;
mod headless;
mod planning;
#[path = "../../../../tests/support/mod.rs"]
mod support;
mod workflow;
