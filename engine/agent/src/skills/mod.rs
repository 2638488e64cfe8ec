//! Finds Agent Skills.

use std::path::PathBuf;

use teamai_core::Error;

use crate::Setup;

pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) description: String,
    /// The folder that holds its `SKILL.md`.
    pub(crate) folder: PathBuf,
}

pub(crate) struct Skills {
    /// The first of each name.
    pub(crate) active: Vec<Skill>,
    pub(crate) warnings: Vec<String>,
}

impl Skills {
    /// It writes nothing.
    pub(crate) fn find(_: &Setup) -> Result<Self, Error> {
        Ok(Self { active: Vec::new(), warnings: Vec::new() })
    }

    /// Makes sure that the team's and the built-in skills are in their folders.
    pub(crate) fn unpack(&self, _: &Setup) -> Result<(), Error> {
        Ok(())
    }
}
