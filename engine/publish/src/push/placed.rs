//! Remembers where the new resources of a single-repo checkout were placed. The member's root copy
//! stays in the checkout, and later edits of it go to the placed files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teamai_base::Result;
use teamai_base::state::{self, StateFile};
use teamai_core::Install;
use teamai_schemas::{BlobId, Kind};

use super::Pushable;
use super::unit::{self, Ids};
use crate::change_request::{ChangeRequestState, PushedBranch};
use crate::overlay::blob_id;

const FILE: StateFile = StateFile {
    version: 1,
    holds: "your placements",
    help: "Repair it. Or delete it, and the root copies under .teamai/ that you have pushed.",
};

#[derive(Default, Deserialize)]
struct Stored {
    placed: BTreeMap<String, Record>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Placement {
    /// The stem of the placed files.
    pub(super) stem: String,
    /// The default branch's commit at the time of the push. The npm release kept none.
    pub(super) base: Option<String>,
    /// What the push put there. The npm release kept none.
    pub(super) ids: Option<Ids>,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    merged: Option<Placement>,
    /// The latest push with the files that it changed, until it is known to be merged.
    offered: Option<(Placement, BTreeMap<String, Option<BlobId>>)>,
}

/// By the stem of the root copy.
pub(super) struct Placements(BTreeMap<String, Record>);

fn path(install: &Install) -> PathBuf {
    install.data.join("placed").join(format!("{}.json", install.remote.team_id()))
}

impl Placements {
    pub(super) fn read(install: &Install, offers: &[PushedBranch]) -> Result<Self> {
        let mut records = FILE.read::<Stored>(&path(install))?.unwrap_or_default().placed;
        for record in records.values_mut() {
            let merged = record.offered.take_if(|(_, files)| {
                let sent = offers
                    .iter()
                    .rfind(|sent| files.iter().all(|(at, id)| sent.files.get(at) == Some(id)));
                sent.is_some_and(|sent| sent.state == ChangeRequestState::Merged)
            });
            record.merged = merged.map(|(placement, _)| placement).or(record.merged.take());
        }
        for (root, placement) in of_the_npm_release(install) {
            records.entry(root).or_default().merged.get_or_insert(placement);
        }
        Ok(Self(records))
    }

    pub(super) fn of(&self, root: &str) -> Option<&Placement> {
        self.0.get(root)?.merged.as_ref()
    }

    pub(super) fn remember(mut self, install: &Install, items: &[Pushable]) -> Result<()> {
        for item in items {
            let Some((root, placement)) = &item.root_copy else { continue };
            let id = |file: &Option<(Vec<u8>, bool)>| blob_id(&file.as_ref()?.0);
            let files = item.files.iter().map(|(path, file)| (path.clone(), id(file))).collect();
            let placement = Placement { stem: item.stem.clone(), ..placement.clone() };
            self.0.entry(root.clone()).or_default().offered = Some((placement, files));
        }
        let file = json!({"format_version": FILE.version, "placed": self.0});
        state::save_json(&path(install), &file)
    }
}

/// The agents that it pushed into a namespace, merged or not.
fn of_the_npm_release(install: &Install) -> Vec<(String, Placement)> {
    let state =
        install.npm_data().map(|data| teamai_core::install::read_json(&data.join("state.json")));
    let state = state.unwrap_or_default();
    let pushes = state["pendingPushes"].as_array().into_iter().flatten();
    let items = pushes.filter_map(|push| push["items"].as_array()).flatten();
    let placed = |item: &Value| {
        let path = item["relativePath"].as_str()?.trim_start_matches(".teamai/");
        let stem = unit::stem(Kind::Agent, path);
        let (_, name) = stem.strip_prefix("agents/")?.split_once('/')?;
        Some((format!("agents/{name}"), Placement { stem: stem.to_owned(), base: None, ids: None }))
    };
    items.filter_map(placed).collect()
}
