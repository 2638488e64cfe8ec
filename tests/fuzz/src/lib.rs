//! What must hold for any input. Each function panics where it does not.

pub mod editors;
pub mod reader;
