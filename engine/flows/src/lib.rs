//! Work in several steps, and what the team learns from it.
//!
//! A `workflow` and a `crew` are both a graph of steps, which `schedule` runs and records. A step
//! that needs an agent is given to a `worker`. `sessions` takes what agents did to the team's archive.

pub mod crew;
mod schedule;
pub mod sessions;
mod worker;
pub mod workflow;

pub use schedule::{State, StepRecord};
pub use worker::{Engine, Load};
