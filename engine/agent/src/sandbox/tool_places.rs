//! Where the AI tools keep their files, remembered because asking every tool takes time.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use teamai_base::threads::locked;
use teamai_setup::ToolInfo;

use crate::Setup;

/// A few tools choose their home by what exists, so a long run asks again.
const FRESH: Duration = Duration::from_secs(60);

/// Only names. What is at each is looked at anew for every call.
pub(super) struct ToolPlaces {
    pub(super) homes: Vec<PathBuf>,
    /// The member's own lists of MCP servers.
    pub(super) server_files: Vec<PathBuf>,
    /// Those of a project, from its root. Every project has them under the same names.
    pub(super) project_server_files: Vec<PathBuf>,
    asked: Instant,
}

/// Those of one root.
#[derive(Default)]
struct KnownToolPlaces(Mutex<Option<Arc<ToolPlaces>>>);

impl ToolPlaces {
    pub(super) fn of(setup: &Setup) -> Arc<Self> {
        let memo = setup.memo.get::<KnownToolPlaces>();
        let mut known = locked(&memo.0);
        known.take_if(|places| places.asked.elapsed() > FRESH);
        known.get_or_insert_with(|| Arc::new(Self::ask(setup))).clone()
    }

    fn ask(Setup { machine, root, .. }: &Setup) -> Self {
        let own = ToolInfo::server_files(machine, Some(root));
        let own = own.iter().filter_map(|file| file.strip_prefix(root).ok());
        let names = own.flat_map(|name| [name.into(), name.with_extension("jsonc")]);
        Self {
            homes: ToolInfo::homes(machine),
            server_files: ToolInfo::server_files(machine, None),
            project_server_files: names.collect(),
            asked: Instant::now(),
        }
    }
}
