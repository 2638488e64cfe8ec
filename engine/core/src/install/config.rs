//! The member's `config.yaml`: which team, and which part of it.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use teamai_base::state::{check_version, read_bytes};
use teamai_base::{Error, Result, disk};
use teamai_documents::{Edit, Entry, Format, Marks};
use teamai_schemas::{
    About, Problem, Severity, Slip, read_member_slips, read_yaml, tool_meant, yes_or_no,
};

pub const FORMAT_VERSION: u32 = 1;

/// The member's `config.yaml`. Keys that it does not name are ignored when reading, and kept when
/// writing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    format_version: u32,
    pub repo: Option<RepoConfig>,
    pub username: Option<String>,
    /// The kind of forge. It comes before teamai.yaml's.
    pub provider: Option<String>,
    pub(crate) project_root: Option<String>,
    pub primary_role: Option<String>,
    #[serde(deserialize_with = "list")]
    pub additional_roles: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub projects: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub subscribed_tags: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub excluded_skills: Vec<String>,
    /// Addresses, or patterns of them. Those among the member's settings for all scopes are added.
    #[serde(deserialize_with = "list")]
    pub excluded: Vec<String>,
    /// Tool ids. When present, no other tool is served.
    pub enabled_agents: Option<Vec<String>>,
    #[serde(deserialize_with = "list")]
    pub disabled_agents: Vec<String>,
    pub inherit_user_scope: Option<bool>,
    pub scope: Option<String>,
    /// False in a clone that set itself up.
    pub agreed: Option<bool>,
    pub approvals: Option<Approvals>,
    pub(crate) git_exclude_enabled: Option<bool>,
    pub(crate) recall_enabled: Option<bool>,
    /// For a workspace, the same key among the member's settings for all scopes.
    #[serde(skip)]
    pub(crate) general_recall_enabled: Option<bool>,
    pub(crate) contribute_hint_enabled: Option<bool>,
    pub releases: Option<String>,
    pub(crate) update_policy: Option<String>,
    /// Untyped, since a no may be spelt in many ways.
    usage_report_enabled: Option<Value>,
    /// Untyped, since a value that is invalid only gives way to the next level's.
    pub sessions: Value,
    /// For a workspace, the same key among the member's settings for all scopes.
    #[serde(skip)]
    pub general_sessions: Value,
    /// For a workspace, whether those settings say anything of sessions or turn usage off.
    #[serde(skip)]
    pub(crate) general_opts_out: bool,
    /// What was meant as a limit and is not read as one, here or among those settings.
    #[serde(skip)]
    pub slips: Vec<Slip>,
}

/// The `repo` section of the config.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RepoConfig {
    /// Only the npm release writes it.
    pub(crate) local_path: Option<String>,
    pub remote: Option<String>,
    pub kind: Option<String>,
}

/// The `approvals` setting: what waits for the member in an automatic pull.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Approvals {
    None,
    Executables,
}

impl TryFrom<Value> for Approvals {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let word = value.as_str().unwrap_or_default().trim().to_lowercase();
        match (word.as_str(), yes_or_no(&value)) {
            ("none", _) | (_, Some(false)) => Ok(Self::None),
            ("executables" | "executable", _) | (_, Some(true)) => Ok(Self::Executables),
            _ => Err("`approvals` must be `executables` or `none`"),
        }
    }
}

/// A key with nothing after it is an empty list.
fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Edits a document for which no marks are kept, and no keys are required.
pub(crate) fn edit_unmarked(
    format: Format,
    bytes: Option<&[u8]>,
    edits: &[Edit<'_>],
) -> Result<Option<Vec<u8>>, teamai_documents::Error> {
    teamai_documents::edit(format, bytes, edits, &Map::new(), &mut Marks::default())
}

/// Top-level keys and their new values. Null removes a key.
pub type ConfigEdit<'a> = [(&'a str, Value)];

impl Config {
    pub fn is_single_repo(&self) -> bool {
        self.repo.as_ref().is_some_and(|repo| repo.kind.as_deref() == Some("self"))
    }

    pub fn declines_usage(&self) -> bool {
        self.usage_report_enabled.as_ref().is_some_and(|said| yes_or_no(said) != Some(true))
    }

    /// All that the member excludes here, as addresses and patterns.
    pub fn exclusions(&self) -> Vec<String> {
        let skills = self.excluded_skills.iter().map(|name| format!("skill.{name}"));
        teamai_base::lists::distinct(self.excluded.iter().cloned().chain(skills))
    }

    /// Whether the member has left this tool on.
    pub(crate) fn serves(&self, tool: &str) -> bool {
        let lists = |ids: &[String]| ids.iter().any(|id| id == tool);
        self.enabled_agents.as_deref().is_none_or(lists) && !lists(&self.disabled_agents)
    }

    /// Where the npm release keeps the team, if it made this install.
    pub fn old_clone(&self) -> Option<&Path> {
        self.repo.as_ref()?.local_path.as_deref().map(Path::new).filter(|path| path.is_absolute())
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        read_bytes(path)?.map(|bytes| Self::parse(path, &bytes)).transpose()
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut config: Self = read_yaml(&path.to_string_lossy(), bytes)?;
        check_version(path, Some(config.format_version.into()), FORMAT_VERSION.into())?;
        config.slips = read_member_slips(&path.to_string_lossy(), bytes);
        for slip in &config.slips {
            match slip.setting {
                Slip::APPROVALS => config.approvals = Some(Approvals::Executables),
                Slip::GIT_EXCLUDE => config.git_exclude_enabled = Some(true),
                _ => {}
            }
        }
        for name in config.enabled_agents.iter_mut().flatten().chain(&mut config.disabled_agents) {
            if let Some(id) = tool_meant(name) {
                *name = id.to_owned();
            }
        }
        Ok(config)
    }

    /// The slips. One that has no cautious meaning is an error, and holds everything.
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.slips.iter().map(|slip| {
            let mut problem = slip.problem();
            problem.message += match slip.setting {
                Slip::APPROVALS => ", so new code waits for your approval",
                Slip::GIT_EXCLUDE => ", so delivered files are kept out of git",
                Slip::LIMIT | Slip::EXCLUDED => ", so nothing is changed",
                _ => "",
            };
            if ![Slip::LIMIT, Slip::EXCLUDED].contains(&slip.setting) {
                (problem.severity, problem.about) = (Severity::Warning, About::nothing_held());
            }
            problem
        })
    }

    /// The config as `edit` would leave it, and its text.
    pub fn edited(path: &Path, edit: &ConfigEdit<'_>) -> Result<(Self, Vec<u8>)> {
        let bytes = read_bytes(path)?.unwrap_or_default();
        let name = path.to_string_lossy();
        let mut now: Map<String, Value> = read_yaml(&name, &bytes)?;
        let mut text = bytes;
        for (key, value) in edit {
            if now.insert((*key).into(), value.clone()).unwrap_or_default() == *value {
                continue;
            }
            let entry = &Entry::Key(vec![(*key).into()]);
            let edits = [Edit { entry, value: Some(value).filter(|it| !it.is_null()) }];
            let edited = edit_unmarked(Format::Yaml, Some(&text), &edits);
            let failed = |error| {
                let help =
                    format!("Write it as UTF-8 with one key a line, or set `{key}` by hand.");
                Error::caused(format_args!("cannot edit {name}"), error, help)
            };
            text = edited.map_err(failed)?.unwrap_or_default();
        }
        Ok((Self::parse(path, &text)?, text))
    }

    /// A config with nothing left in it is removed.
    pub fn write(path: &Path, edit: &ConfigEdit<'_>) -> Result<Self> {
        let (config, text) = Self::edited(path, edit)?;
        let is_empty = text.trim_ascii().is_empty();
        let written = if is_empty { fs::remove_file(path) } else { disk::save(path, &text) };
        written.map(|()| config).map_err(Error::io("write", path))
    }

    /// Fills in the settings that the member gave once, for all scopes.
    pub(crate) fn inherit(&mut self, general: Config) {
        self.general_opts_out = general.declines_usage() || !general.sessions.is_null();
        self.excluded.extend(general.excluded);
        self.general_sessions = general.sessions;
        self.general_recall_enabled = general.recall_enabled;
        let is_shared = |slip: &Slip| ![Slip::LIMIT, Slip::TOOL].contains(&slip.setting);
        self.slips.extend(general.slips.into_iter().filter(is_shared));
        self.approvals = self.approvals.or(general.approvals);
        self.git_exclude_enabled = self.git_exclude_enabled.or(general.git_exclude_enabled);
        self.contribute_hint_enabled =
            self.contribute_hint_enabled.or(general.contribute_hint_enabled);
        self.releases = self.releases.take().or(general.releases);
        self.update_policy = self.update_policy.take().or(general.update_policy);
        self.usage_report_enabled =
            self.usage_report_enabled.take().or(general.usage_report_enabled);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn setting_a_key_keeps_comments_and_other_keys() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.yaml");
        let edited = |text: &str, key, value| {
            fs::write(&path, text).unwrap();
            String::from_utf8(Config::edited(&path, &[(key, value)]).unwrap().1).unwrap()
        };
        let text = "\u{feff}# mine\r\nprojects: # active\r\n- a\r\n- b\r\n\r\n# next\r\nai: {x: 1}";
        assert_eq!(
            edited(text, "projects", json!(["no"])),
            "\u{feff}# mine\r\nprojects: # active\r\n- \"no\"\r\n\r\n# next\r\nai: {x: 1}"
        );
        assert_eq!(edited("a: 1\n", "b", json!(true)), "a: 1\nb: true\n");
        assert_eq!(edited("a:\n  x: 1\nb: 2\n", "a", Value::Null), "b: 2\n");
        assert_eq!(edited("b: 2\n", "b", Value::Null).trim(), "");
    }
}
