//! Several agents on one task.

pub mod design;
mod overlap;
mod plan;

pub use self::plan::Plan;
