//! The file that says a tool is switched: `~/.teamai/applied/TOOL.model.json`.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use teamai_base::state::StateFile;
use teamai_base::{Error, Machine, Result};
use teamai_providers::gateways::{self, Launch};
use teamai_schemas::{Address, Kind, Problem, Profile};

use super::catalog::Key;
use crate::install::Secrets;

pub(crate) const FORMAT_VERSION: u32 = 1;

/// One tool's gateway, as it was last applied. It holds no key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switched {
    pub format_version: u32,
    pub id: String,
    /// The member's choice of a default model.
    pub model: Option<String>,
    /// The tool's home. A switch says nothing of another one, such as a private account's.
    pub home: PathBuf,
    pub profile: Profile,
}

impl Switched {
    pub fn path(machine: &Machine, tool: &str) -> PathBuf {
        machine.data().join("applied").join(format!("{tool}.model.json"))
    }

    /// `None` if the tool is not switched.
    pub fn of(machine: &Machine, tool: &str) -> Result<Option<Self>, Box<Problem>> {
        let path = Self::path(machine, tool);
        let help = "Delete it, then switch or restore again.";
        let file = StateFile { version: FORMAT_VERSION.into(), holds: "the switch", help };
        file.read(&path).map_err(|error| error.in_file(&path))
    }

    pub fn address(&self) -> Address {
        Address::new(Kind::Model, &self.id)
    }

    /// How to start the tool with this gateway.
    pub fn launch(&self, machine: &Machine, tool: &str, arguments: &[OsString]) -> Result<Launch> {
        let failed = |why: String| {
            let help = format!("`teamai models configure {}` sets the key.", self.id);
            Error::failed(format!("{tool} was not started: it {why}"), help)
        };
        let key = Key::of(&Secrets::global(machine)?, &self.id, &self.profile).map_err(failed)?;
        gateways::launch(tool, &key.gateway(&self.address(), self), arguments).map_err(failed)
    }
}
