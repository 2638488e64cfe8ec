//! Several agents on one task.
