//! The member's `config.yaml`: which team, and which part of it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use teamai_base::{Error, disk};
use teamai_schemas::{
    About, Problem, Severity, Slip, read_member_slips, read_yaml, tool_meant, yes_or_no,
};

pub const FORMAT_VERSION: u32 = 1;

/// Keys that it does not name are ignored when reading, and kept when writing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    format_version: u32,
    pub repo: Option<Repo>,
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

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Repo {
    /// Only the npm release writes it.
    pub(crate) local_path: Option<String>,
    pub remote: Option<String>,
    pub kind: Option<String>,
}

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

/// Top-level keys and their new values. Null removes a key.
pub type ConfigEdit<'a> = [(&'a str, Value)];

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(Error::io("read", path)),
    }
}

impl Config {
    pub fn is_single_repo(&self) -> bool {
        self.repo.as_ref().is_some_and(|repo| repo.kind.as_deref() == Some("self"))
    }

    pub fn declines_usage(&self) -> bool {
        self.usage_report_enabled.as_ref().is_some_and(|said| yes_or_no(said) != Some(true))
    }

    /// Where the npm release keeps the team, if it made this install.
    pub fn old_clone(&self) -> Option<&Path> {
        self.repo.as_ref()?.local_path.as_deref().map(Path::new).filter(|path| path.is_absolute())
    }

    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        read_bytes(path)?.map(|bytes| Self::parse(path, &bytes)).transpose()
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let mut config: Self = read_yaml(&path.to_string_lossy(), bytes)?;
        if config.format_version > FORMAT_VERSION {
            return Err(Error::refused(
                format!("{} is from a newer teamai", path.display()),
                "Upgrade teamai.",
            ));
        }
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
                Slip::LIMIT => ", so nothing is changed",
                _ => "",
            };
            if slip.setting != Slip::LIMIT {
                (problem.severity, problem.about) = (Severity::Warning, About::nothing_held());
            }
            problem
        })
    }

    /// The config as `edit` would leave it, and its text.
    pub fn edited(path: &Path, edit: &ConfigEdit<'_>) -> Result<(Self, String), Error> {
        let bytes = read_bytes(path)?.unwrap_or_default();
        let name = path.to_string_lossy();
        let mut wanted: serde_json::Map<String, Value> = read_yaml(&name, &bytes)?;
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        for (key, value) in edit {
            if wanted.get(*key).unwrap_or(&Value::Null) == value {
                continue;
            }
            text = set_key(&text, key, value);
            match value {
                Value::Null => wanted.shift_remove(*key),
                value => wanted.insert((*key).to_owned(), value.clone()),
            };
        }
        if read_yaml(&name, text.as_bytes()).ok().as_ref() != Some(&wanted) {
            let keys: Vec<String> =
                edit.iter().map(|(key, value)| format!("{key}: {value}")).collect();
            let message = format!("cannot edit {name} without changing other settings");
            return Err(Error::failed(
                message,
                format!("Write it as UTF-8 with one key a line, or set {}.", keys.join(", ")),
            ));
        }
        Ok((Self::parse(path, text.as_bytes())?, text))
    }

    /// A config with nothing left in it is removed.
    pub fn write(path: &Path, edit: &ConfigEdit<'_>) -> Result<Self, Error> {
        let (config, text) = Self::edited(path, edit)?;
        let written = if text.trim().is_empty() {
            fs::remove_file(path)
        } else {
            disk::save(path, text.as_bytes())
        };
        written.map(|()| config).map_err(Error::io("write", path))
    }

    /// Fills in the settings that the member gave once, for all scopes.
    pub(crate) fn or_settings_of(self, general: &Config) -> Self {
        let is_shared = |slip: &&Slip| ![Slip::LIMIT, Slip::TOOL].contains(&slip.setting);
        Self {
            slips: self
                .slips
                .iter()
                .chain(general.slips.iter().filter(is_shared))
                .cloned()
                .collect(),
            approvals: self.approvals.or(general.approvals),
            git_exclude_enabled: self.git_exclude_enabled.or(general.git_exclude_enabled),
            general_recall_enabled: general.recall_enabled,
            contribute_hint_enabled: self
                .contribute_hint_enabled
                .or(general.contribute_hint_enabled),
            releases: self.releases.or_else(|| general.releases.clone()),
            update_policy: self.update_policy.or_else(|| general.update_policy.clone()),
            usage_report_enabled: self
                .usage_report_enabled
                .or(general.usage_report_enabled.clone()),
            general_opts_out: general.declines_usage() || !general.sessions.is_null(),
            general_sessions: general.sessions.clone(),
            ..self
        }
    }
}

/// Replaces the lines of one top-level key, keeping every comment. JSON is YAML, and it quotes the
/// words that some readers would take for booleans.
fn set_key(text: &str, key: &str, value: &Value) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_key = |line: &&str| {
        line.trim_start_matches('\u{feff}').split(':').next().map(str::trim_end) == Some(key)
    };
    let start = lines.iter().position(is_key).unwrap_or(lines.len());
    let inside = |line: &&&str| line.starts_with([' ', '\t', '-', '#', ']', '}', '\r', '\n']);
    let end =
        (start + 1 + lines.iter().skip(start + 1).take_while(inside).count()).min(lines.len());

    let mut new = match value {
        Value::Null => String::new(),
        Value::Object(map) => map.iter().fold(format!("{key}:{newline}"), |text, (key, value)| {
            format!("{text}  {key}: {value}{newline}")
        }),
        value => format!("{key}: {value}{newline}"),
    };
    for line in &lines[start..end] {
        let comment = yaml_edit::lex(line)
            .into_iter()
            .find(|(kind, _)| *kind == yaml_edit::SyntaxKind::COMMENT);
        match comment {
            _ if line.trim().is_empty() || line.trim_start().starts_with('#') => new += line,
            Some((_, comment)) if new.ends_with(newline) => {
                new.insert_str(new.len() - newline.len(), &format!(" {}", comment.trim_end()));
            }
            Some((_, comment)) => new += &format!("{}{newline}", comment.trim_end()),
            None => {}
        }
    }
    if start == lines.len() && !text.is_empty() && !text.ends_with('\n') {
        lines.push(newline);
        return lines.concat() + &new;
    }
    lines.splice(start..end, [new.as_str()]);
    lines.concat()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn setting_a_key_keeps_comments_and_other_keys() {
        let text = "# mine\r\nprojects: # active\r\n- a\r\n- b\r\n\r\n# next\r\nai: {x: 1}";
        assert_eq!(
            set_key(text, "projects", &json!(["no"])),
            "# mine\r\nprojects: [\"no\"] # active\r\n\r\n# next\r\nai: {x: 1}"
        );
        assert_eq!(set_key("a: 1", "b", &json!(true)), "a: 1\nb: true\n");
        assert_eq!(set_key("a:\n  x: 1\nb: 2\n", "a", &Value::Null), "b: 2\n");
    }
}
