//! What has been seen to work in each real program, after a real pull.
//!
//! The client tests run every row of this table, and fail on a cell that they cannot show.

/// A tool's id, the version that was run, and the kinds of resource that reached its model.
pub static PROVEN: &[(&str, &str, &[&str])] = &[
    ("claude", "2.1.358", EVERYTHING),
    ("codex", "0.177.3", EVERYTHING),
    ("copilot", "1.0.102", &["skills", "rules", "agents", "mcp", "hooks", "permissions"]),
    ("opencode", "1.19.5", EVERYTHING),
    ("gemini", "0.72.0", EVERYTHING),
    ("qwen", "0.24.4", EVERYTHING),
    ("pi", "0.73.1", &["skills", "rules", "commands", "hooks", "permissions"]),
    ("hermes", "0.19.0", &["skills", "rules", "mcp", "hooks", "permissions"]),
    ("openclaw", "2026.9.6", &["skills", "rules", "mcp", "hooks", "permissions"]),
    ("cline", "3.0.76", EVERYTHING),
    ("kilo", "7.7.7", EVERYTHING),
    ("omp", "18.2.3", EVERYTHING),
    ("factory", "0.215.0", &["skills"]),
];

const EVERYTHING: &[&str] =
    &["skills", "rules", "agents", "commands", "mcp", "hooks", "permissions"];
