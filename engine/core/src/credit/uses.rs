//! `stats/<username>.yaml`, and the uses that are added to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use teamai_schemas::Address;

/// A line of `uses.jsonl`.
#[derive(Serialize, Deserialize)]
pub(super) struct Use {
    pub(super) at: i64,
    pub(super) any_of: Vec<Address>,
    pub(super) session: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) once: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) nearer: Option<PathBuf>,
}
