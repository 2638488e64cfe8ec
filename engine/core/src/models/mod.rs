//! Points a member's tools at a model gateway, and back.
//!
//! Which tool uses which profile is itself a delivered file (`switched`), so that `undo` and
//! `uninstall` need no rules of their own. `wants` turns those files and a request into claims, and
//! `displace` lets the claims stand in for the member's values.

mod catalog;
pub(crate) mod displace;
mod switched;
mod wants;

pub use catalog::{Catalog, NewKey, NewProfile};
pub use switched::Switched;
pub(crate) use wants::Gateways;

/// What a `models` command asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Switch {
    /// With no `tools`, every served tool that can use the profile.
    To { profile: String, model: Option<String>, tools: Vec<String> },
    /// With no `tools`, every switched one. With `force`, also one whose fields the member changed.
    Back { tools: Vec<String>, force: bool },
    /// What is switched, with its key as it is now.
    Again,
}

/// The scheme, host and port of a gateway, to which a key is bound.
pub(crate) fn origin_of(url: &str) -> String {
    crate::desire::parse_url(url)
        .map_or_else(|| url.to_owned(), |url| url.origin().ascii_serialization())
}
