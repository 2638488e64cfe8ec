//! Plugins for the tools that have no hook file. Each only passes events to the dispatcher.

pub(crate) const AMP: &str = concat!(include_str!("prelude.js"), "\n", include_str!("amp.js"));
pub(crate) const OPENCLAW: &str =
    concat!(include_str!("prelude.js"), "\n", include_str!("openclaw.mjs"));
/// For OpenCode and Kilo CLI.
pub(crate) const OPENCODE: &str =
    concat!(include_str!("prelude.js"), "\n", include_str!("opencode.js"));
/// For Pi and Oh My Pi.
pub(crate) const PI: &str = concat!(include_str!("prelude.js"), "\n", include_str!("pi.js"));
