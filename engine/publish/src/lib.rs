//! Takes a member's changes to the team: drafts, push, import and pull requests.

mod change_request;
mod drafts;
mod import;
mod overlay;
mod private_files;
mod push;
mod sources;
mod team_yaml;
mod working_tree;

pub use self::change_request::{
    ChangeRequest, ChangeRequestState, CodedError, PreparedChangeRequest, PullRequestText,
    PullRequests, ScratchClone, create_scratch_clone, fetch_roster, fetch_upstream, open_upstream,
    prepare_change_request, push_change_request, push_scratch_clone, pushed_branches,
    read_as_proposed, refresh_change_requests,
};
pub use self::drafts::{Draft, Drafts, FileEdit};
pub use self::import::{Import, ImportSources, ImportStatus, Imported};
pub use self::push::{Pushable, Pushables, Unpushable, find_outgoing, remember_pushed};
pub use self::sources::{NewSource, SourceChange, browse_source, change_sources};
pub use self::team_yaml::{edit_yaml, read_yaml};
pub use self::working_tree::write_in_checkout;
