//! The member's `agent.yaml`: the project's in `.teamai/`, and their own in `~/.teamai/`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use teamai_core::{Error, Machine};
use teamai_schemas::read_yaml;

use crate::{Budget, ContextProfile, Mode, Options};

const FILE: &str = "agent.yaml";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    #[serde(rename = "version")]
    _version: u32,
    provider: Option<String>,
    model: Option<String>,
    permission_mode: Option<Mode>,
    max_iterations: Option<u64>,
    max_tool_calls: Option<u64>,
    max_cost_cents: Option<u64>,
    max_tokens: Option<u64>,
    timeout: Option<u64>,
    context_profile: Option<ContextProfile>,
    heartbeat: Option<u64>,
    /// In tokens. This and the next two say what teamai does not know of a model.
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<u64>,
    /// US dollars for a million tokens.
    pub(crate) price: Option<Price>,
    pub(crate) skill_source_profile: Option<SkillProfile>,
    pub(crate) skill_search_dirs: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Price {
    pub(crate) input: f64,
    pub(crate) output: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SkillProfile {
    #[default]
    Default,
    Extended,
    Custom,
}

impl Settings {
    pub fn user_file(machine: &Machine) -> PathBuf {
        machine.data().join(FILE)
    }

    /// What the two files choose for a run, and their other keys. The project's come first.
    pub(crate) fn read(machine: &Machine, root: &Path) -> Result<(Options, Self), Error> {
        let (user_file, project_file) = (Self::user_file(machine), root.join(".teamai").join(FILE));
        let user = Self::read_file(&user_file)?;
        let project = if project_file == user_file {
            Self::default()
        } else {
            Self::read_file(&project_file)?
        };
        // Anyone who can commit could otherwise run anything as whoever runs the agent.
        if project.permission_mode == Some(Mode::DangerFullAccess) {
            let message = format!("{} may not choose danger-full-access", project_file.display());
            return Err(Error::failed(
                message,
                "Remove it, and give --permission-mode where you mean it.",
            ));
        }
        let options = project.options().or(&user.options());
        Ok((
            options,
            Self {
                context_window: project.context_window.or(user.context_window),
                max_output_tokens: project.max_output_tokens.or(user.max_output_tokens),
                price: project.price.or(user.price),
                skill_source_profile: project.skill_source_profile.or(user.skill_source_profile),
                skill_search_dirs: project.skill_search_dirs.or(user.skill_search_dirs),
                ..Self::default()
            },
        ))
    }

    fn read_file(path: &Path) -> Result<Self, Error> {
        let bytes = match std::fs::read(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Self::default());
            }
            read => read.map_err(Error::io("read", path))?,
        };
        let name = path.to_string_lossy();
        let fields: serde_json::Value = read_yaml(&name, &bytes)?;
        if fields["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(Error::failed(format!("{name} is from a newer teamai"), "Upgrade teamai."));
        }
        Ok(read_yaml(&name, &bytes)?)
    }

    fn options(&self) -> Options {
        let Self { max_iterations, max_tool_calls, max_cost_cents, max_tokens, timeout, .. } =
            *self;
        Options {
            provider: self.provider.clone(),
            model: self.model.clone(),
            mode: self.permission_mode,
            budget: Budget { max_iterations, max_tool_calls, max_cost_cents, max_tokens, timeout },
            context_profile: self.context_profile,
            heartbeat: self.heartbeat,
            ..Options::default()
        }
    }
}
