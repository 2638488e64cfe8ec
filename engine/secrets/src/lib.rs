//! Recognises secrets, and filters all that leaves a machine through the [`Gate`]. It does no I/O.
//!
//! A secret is known in four ways:
//!
//! | By | Module | Example |
//! |---|---|---|
//! | Its value | `known`, `pairs`, `digest` | What `teamai env set` stored |
//! | Its shape | `shapes` | `ghp_…`, a private key |
//! | Its name or place | `names`, `named`, `places`, `commands`, `unnamed` | `DB_PASS=…`, `mysql -p…` |
//! | The file that it came from | `files` | `.env`, `.netrc` |
//!
//! How much of that counts depends on what a mistake costs:
//!
//! | For | Call | Goes by |
//! |---|---|---|
//! | A model, which must see source code as it is | [`Gate::mask`] | Known values alone |
//! | A person, who must see all that a command does | [`redact`] | Shapes and names, but no shell syntax |
//! | A file, which is refused | [`Gate::clear`] | All but what is plainly an example |
//! | A session, which git keeps for good | [`Scrubber`] | All, and doubtful cases too |

mod commands;
mod decode;
mod digest;
mod files;
mod find;
mod gate;
mod json;
mod known;
mod matched;
mod named;
mod names;
mod pairs;
mod places;
mod redact;
mod scrub;
mod shapes;
mod text;
mod unnamed;
mod values;

pub use decode::{bytes_without_bom, decode, without_bom};
pub use digest::SecretDigest;
pub use files::{holds_only_credentials, is_env_file};
pub use gate::{Cleared, Gate, Leak, MASK, Outgoing, OutgoingPart, Written};
pub use json::each_text;
pub use names::{is_secret_name, may_name_secret};
pub use redact::{STARS, redact, redacted_ranges};
pub use scrub::Scrubber;
