//! Points a member's tools at a model gateway, and back.
//!
//! Which tool uses which profile is itself a delivered file (`switched`), so that `undo` and
//! `uninstall` need no rules of their own. `wants` turns those files and a request into claims, and
//! `displace` lets the claims stand in for the member's values.

pub(crate) mod catalog;
pub(crate) mod switched;
pub(super) mod wants;
