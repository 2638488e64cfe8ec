//! The member's `agent.yaml`: the project's in `.teamai/`, and their own in `~/.teamai/`.
//! The project's only tightens theirs, until they have agreed to it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use teamai_base::{Error, Machine, Result, real_path};
use teamai_schemas::{listed, read_yaml};

use crate::{AgentMode, Budget, ContextProfile, Options, Untrusted};

const FILE: &str = "agent.yaml";
const VERSION: u64 = 1;

/// The keys of `agent.yaml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    #[serde(rename = "version")]
    _version: u32,
    provider: Option<String>,
    model: Option<String>,
    permission_mode: Option<AgentMode>,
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
    /// The root that they were read for.
    #[serde(skip)]
    pub(crate) project: PathBuf,
    /// What the project's file says, and is not applied.
    #[serde(skip)]
    pub(crate) untrusted: Option<Untrusted>,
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

impl AgentSettings {
    pub fn user_file(machine: &Machine) -> PathBuf {
        machine.data().join(FILE)
    }

    /// What the two files choose for a run, and their other keys. The project's come first.
    pub(crate) fn read(machine: &Machine, root: &Path) -> Result<(Options, Self)> {
        let (user_file, project_file) = (Self::user_file(machine), root.join(".teamai").join(FILE));
        let (user, _) = Self::read_file(&user_file)?;
        let (mut project, bytes) = match real_path(&project_file) == real_path(&user_file) {
            true => Default::default(),
            false => Self::read_file(&project_file)?,
        };
        if project.permission_mode == Some(AgentMode::DangerFullAccess) {
            let message = format!("{} may not choose danger-full-access", project_file.display());
            let help = "Remove it, and give --permission-mode where you mean it.";
            return Err(Error::failed(message, help));
        }
        let (tighter, left_out) = project.clone().tightening(&user);
        let effect = format!("would loosen or change your {}", listed(&left_out));
        let files = vec![(format!(".teamai/{FILE}"), bytes)];
        let untrusted =
            (!left_out.is_empty()).then(|| Untrusted::of(machine, root, files, effect)).flatten();
        if untrusted.is_some() {
            project = tighter;
        }
        let options = project.options().or(&user.options());
        let settings = Self {
            context_window: project.context_window.or(user.context_window),
            max_output_tokens: project.max_output_tokens.or(user.max_output_tokens),
            price: project.price.or(user.price),
            skill_source_profile: project.skill_source_profile.or(user.skill_source_profile),
            skill_search_dirs: project.skill_search_dirs.or(user.skill_search_dirs),
            project: root.to_owned(),
            untrusted,
            ..Self::default()
        };
        Ok((options, settings))
    }

    /// Only what is no looser than the member's `own`, and the keys that are left out.
    fn tightening(mut self, own: &Self) -> (Self, Vec<String>) {
        // With no `..`, a new setting does not compile until it has a rule here.
        let Self {
            _version: _,
            provider,
            model,
            permission_mode,
            max_iterations,
            max_tool_calls,
            max_cost_cents,
            max_tokens,
            timeout,
            context_profile,
            heartbeat,
            context_window,
            max_output_tokens,
            price,
            skill_source_profile,
            skill_search_dirs,
            project: _,
            untrusted: _,
        } = &mut self;
        let (mut sieve, budget) = (Sieve::default(), own.options().budget.or(Budget::DEFAULT));
        sieve.keep("provider", provider, |it| own.provider.as_ref() == Some(it));
        sieve.keep("model", model, |it| own.model.as_ref() == Some(it));
        let mode = own.permission_mode.unwrap_or_default();
        sieve.keep("permission_mode", permission_mode, |it| *it <= mode);
        for (key, value, limit) in [
            ("max_iterations", max_iterations, budget.max_iterations),
            ("max_tool_calls", max_tool_calls, budget.max_tool_calls),
            ("max_cost_cents", max_cost_cents, budget.max_cost_cents),
            ("max_tokens", max_tokens, budget.max_tokens),
            ("timeout", timeout, budget.timeout),
        ] {
            sieve.keep(key, value, |it| limit.is_none_or(|limit| *it <= limit));
        }
        let profile = own.context_profile.unwrap_or_default();
        sieve.keep("context_profile", context_profile, |it| *it <= profile);
        // From here on 0 stands for none.
        let tick = own.heartbeat.filter(|tick| *tick > 0).unwrap_or(u64::MAX);
        sieve.keep("heartbeat", heartbeat, |it| (1..=tick).contains(it));
        // Where the member has none, these replace what teamai knows of whichever model is used.
        for (key, value, size) in [
            ("context_window", context_window, own.context_window),
            ("max_output_tokens", max_output_tokens, own.max_output_tokens),
        ] {
            sieve.keep(key, value, |it| size.is_some_and(|size| (1..=size).contains(it)));
        }
        sieve.keep("price", price, |it| {
            own.price.is_some_and(|own| it.input >= own.input && it.output >= own.output)
        });
        sieve.keep("skill_source_profile", skill_source_profile, |it| {
            let own = own.skill_source_profile.unwrap_or_default();
            *it == own || (*it, own) == (SkillProfile::Default, SkillProfile::Extended)
        });
        sieve.keep("skill_search_dirs", skill_search_dirs, |it| {
            let own = own.skill_search_dirs.as_deref().unwrap_or_default();
            it.is_empty() == own.is_empty() && it.iter().all(|folder| own.contains(folder))
        });
        (self, sieve.0)
    }

    /// With its bytes.
    fn read_file(path: &Path) -> Result<(Self, Vec<u8>)> {
        let name = path.to_string_lossy();
        tracing::debug!(path = %name, "read the agent's settings");
        // A link to a device would be read for ever.
        if path.metadata().is_ok_and(|about| !about.is_file()) {
            return Err(Error::failed(format!("{name} is not a file"), "Remove it."));
        }
        let bytes = match std::fs::read(path) {
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Default::default());
            }
            read => read.map_err(Error::io("read", path))?,
        };
        let fields: serde_json::Value = read_yaml(&name, &bytes)?;
        teamai_base::state::check_version(path, fields["version"].as_u64(), VERSION)?;
        Ok((read_yaml(&name, &bytes)?, bytes))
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

/// Takes values out of settings, and collects their keys.
#[derive(Default)]
struct Sieve(Vec<String>);

impl Sieve {
    fn keep<T>(&mut self, key: &str, value: &mut Option<T>, tightens: impl FnOnce(&T) -> bool) {
        if value.take_if(|value| !tightens(value)).is_some() {
            self.0.push(format!("`{key}`"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_of_a_project_is_kept_only_if_it_tightens() {
        let read = |text: &str| read_yaml::<AgentSettings>(FILE, text.as_bytes()).unwrap();
        // The key, the member's value, then values that are kept and values that are not.
        let cases: &[(&str, &str, &[&str], &[&str])] = &[
            ("provider", "null", &[], &["gpt"]),
            ("provider", "ollama", &["ollama"], &["gpt"]),
            ("model", "small", &["small"], &["opus"]),
            ("permission_mode", "null", &["plan", "prompt"], &["acceptEdits", "allow"]),
            ("permission_mode", "read-only", &["read-only"], &["prompt"]),
            ("max_iterations", "null", &["25", "0"], &["26"]),
            ("max_tool_calls", "5", &["4"], &["6"]),
            ("max_cost_cents", "null", &["100"], &["101"]),
            ("max_tokens", "null", &["99999999"], &[]),
            ("max_tokens", "10", &["10"], &["11"]),
            ("timeout", "60", &["1"], &["61"]),
            ("context_profile", "null", &["lean", "balanced"], &["deep"]),
            ("heartbeat", "10", &["5"], &["0", "11"]),
            ("context_window", "null", &[], &["9000000"]),
            ("context_window", "8000", &["4000"], &["0", "8001"]),
            ("max_output_tokens", "64", &["32"], &["0", "65"]),
            ("price", "null", &[], &["{input: 0, output: 0}"]),
            (
                "price",
                "{input: 1, output: 2}",
                &["{input: 1, output: 3}"],
                &["{input: 9, output: 1}"],
            ),
            ("skill_source_profile", "null", &["default"], &["extended", "custom"]),
            ("skill_source_profile", "extended", &["default"], &["custom"]),
            ("skill_source_profile", "custom", &["custom"], &["default"]),
            ("skill_search_dirs", "null", &["[]"], &["['~/']"]),
            ("skill_search_dirs", "[a, b]", &["[b]"], &["[]", "[a, c]"]),
        ];
        for (key, own, kept, left_out) in cases {
            let own = read(&format!("{key}: {own}"));
            for value in kept.iter().chain(*left_out) {
                let project = read(&format!("{key}: {value}"));
                let (tighter, keys) = project.clone().tightening(&own);
                let (wanted, count) =
                    if kept.contains(value) { (project, 0) } else { (AgentSettings::default(), 1) };
                assert_eq!(format!("{tighter:?}"), format!("{wanted:?}"), "{key}: {value}");
                assert_eq!(keys, vec![format!("`{key}`"); count]);
            }
        }
    }
}
