//! The kernel's behaviour, planned and applied in this process against a temporary home.
#![cfg(unix)]

mod harness;
mod ledger;
mod ownership;
mod selection;
mod shared_places;
#[path = "../../../../tests/scenarios/support/tree.rs"]
#[allow(dead_code, reason = "the scenarios use more of it")]
mod tree;
mod undo;
