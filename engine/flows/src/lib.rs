//! Work in several steps.
//!
//! A `workflow` and a `crew` are both a graph of steps, which `schedule` runs and records. A step
//! that needs an agent is given to a `worker`.

pub mod crew;
mod schedule;
mod worker;
pub mod workflow;

pub use schedule::{State, StepRecord};
pub use teamai_sessions::Engine;
pub use worker::Load;
