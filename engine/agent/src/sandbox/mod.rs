//! Confines a command with what the operating system offers.

/// The sandbox that commands would get here, such as `bubblewrap`.
pub(crate) fn available(_: &crate::Setup) -> Option<&'static str> {
    None
}
