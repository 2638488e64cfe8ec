//! Takes a member's changes to the team: drafts, push, import and pull requests.

mod change_request;
mod drafts;
mod import;
mod overlay;
mod private_files;
mod pull_request;
mod push;
mod sources;
mod team_yaml;
mod working_tree;

pub use self::change_request::{
    ChangeRequest, ChangeRequestState, CodedError, Prepared, PushedBranch, Registered,
    ScratchClone, as_offered, deliver_bench, fetch_upstream, link_offer, offers, open_bench,
    prepare_offer, push_offer, review_offers, roster, settle_offer, upstream,
};
pub use self::drafts::{Draft, Drafts, Edited};
pub use self::import::{Import, Imported, Sources, Status};
pub use self::pull_request::{PullRequestText, PullRequests};
pub use self::push::{Outgoing, Pushable, Stuck, outgoing, remember_pushed};
pub use self::sources::{NewSource, SourceChange, browse_source, change_sources};
pub use self::team_yaml::{edit_yaml, read_yaml};
pub use self::working_tree::write_in_checkout;
