//! The gate, from outside.

mod forms;
mod gate;
mod redact;
mod scrub;
