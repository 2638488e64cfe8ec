//! A plan that has passed every check that needs no team.

use std::ops::Deref;
use std::path::Path;

use serde::{Deserialize, Serialize};
use teamai_schemas::{CrewPlan, Problem, read_crew_plan};

use super::overlap::witness;

/// A crew's checked plan. Its fields are those of [`CrewPlan`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CheckedPlan(pub(super) CrewPlan);

impl CheckedPlan {
    /// From YAML or JSON. `path` is what the problems call it.
    pub fn read(path: &str, bytes: &[u8]) -> Result<Self, Vec<Problem>> {
        read_crew_plan(path, bytes, &|_| false, &witness).map(Self)
    }

    /// The same, where the name of a folder in `root` stands for all that is under it.
    pub fn read_in(root: &Path, path: &str, bytes: &[u8]) -> Result<Self, Vec<Problem>> {
        read_crew_plan(path, bytes, &|name| root.join(name).is_dir(), &witness).map(Self)
    }
}

impl Deref for CheckedPlan {
    type Target = CrewPlan;

    fn deref(&self) -> &CrewPlan {
        &self.0
    }
}
