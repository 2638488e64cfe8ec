//! Plugins for the tools that have no hook file. Each only passes events to the dispatcher.

macro_rules! after_prelude {
    ($file:literal) => {
        concat!(include_str!("prelude.js"), "\n", include_str!($file))
    };
}

pub(crate) const AMP: &str = after_prelude!("amp.js");
pub(crate) const OPENCLAW: &str = after_prelude!("openclaw.mjs");

/// OpenCode and Kilo CLI share one.
pub(crate) fn opencode(tool: &str) -> String {
    after_prelude!("opencode.js").replace("__TOOL__", tool)
}

/// Pi and Oh My Pi share one.
pub(crate) fn pi(tool: &str) -> String {
    after_prelude!("pi.js").replace("__TOOL__", tool)
}
