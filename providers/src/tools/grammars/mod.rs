//! The permission grammars that several tools share, or that are too long for a tool's own file.

pub(super) mod claude;
pub(super) mod gemini;
pub(crate) mod opencode;
pub(super) mod zed;
