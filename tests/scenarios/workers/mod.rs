//! Prompt steps and teammates on each engine, and the planning of a crew.
