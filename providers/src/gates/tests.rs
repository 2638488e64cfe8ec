use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use teamai_schemas::{Address, Body, Event, Kind, Permission, Resource, RuleEffect, Settings};

use super::managed::Policy;
use super::{hooks_await_trust, hooks_in_doubt, hooks_switched_off};
use crate::shapes::hook;
use crate::{
    Delivery, EnforcedBy, Enforcement, Facts, Files, Scope, deliver, enforcement, provider,
};
use crate::{PolicyFile, PolicySource};

/// Paths with their text, beside a repo at /app. A name without a slash is a variable.
struct Machine<'a>(&'a [(&'a str, &'a str)]);

impl Files for Machine<'_> {
    fn exists(&self, path: &Path) -> bool {
        path == Path::new("/app/.git") || self.read(path).is_some()
    }

    fn is_folder(&self, _: &Path) -> bool {
        false
    }

    fn has_program(&self, _: &str) -> bool {
        false
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.0.iter().find(|(own, _)| Path::new(own) == path).map(|(_, text)| (*text).into())
    }

    fn real(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn tracked(&self, _: &Path) -> bool {
        false
    }

    fn system(&self) -> &str {
        "linux"
    }

    fn policy(&self, source: &PolicySource) -> Vec<PolicyFile> {
        let PolicySource::File(path) = source else { return Vec::new() };
        Vec::from_iter(self.read(path).map(|bytes| (path.display().to_string(), Ok(bytes))))
    }
}

impl Machine<'_> {
    /// The answers in the user scope and in the project.
    fn ask<T>(&self, id: &'static str, question: impl Fn(&Facts<'_>) -> T) -> [T; 2] {
        let variables = self.0.iter().map(|&(name, text)| (name.to_owned(), text.to_owned()));
        let facts = Facts {
            home: Path::new("/home"),
            variables: &variables.collect::<BTreeMap<_, _>>(),
            scope: &Scope::User,
            data: Path::new("/home/.teamai"),
            tools: &[id],
            settings: &Settings::default(),
            git_exclude: false,
            files: self,
        };
        let project = Scope::Workspace { root: "/app".into(), main: "/app".into() };
        [&Scope::User, &project].map(|scope| question(&Facts { scope, ..facts }))
    }

    /// Why no hook runs in /app/src, which is the same in both scopes.
    #[track_caller]
    fn off(&self, id: &'static str) -> Option<String> {
        let [user, project] = self.ask(id, |facts| {
            let (policy, event) = (Policy::of(provider(id).unwrap(), facts), Event::PRE_TOOL_USE);
            let gate = hooks_switched_off(&policy, &[event], Path::new("/app/src"), facts);
            gate.map(|gate| gate.message).or(policy.stops(event))
        });
        assert_eq!(user, project);
        user
    }

    /// How a rule of the project's holds.
    fn rule(&self, id: &'static str, effect: RuleEffect) -> Enforcement {
        let text = "Bash(npm publish *)";
        let resource = Resource {
            address: Address::new(Kind::Permission, format!("{}.{text}", effect.key()).as_str()),
            identity: text.to_owned(),
            namespace: None,
            source: teamai_schemas::Source::file(""),
            body: Body::Permission(Permission::parse(effect, text).unwrap()),
        };
        let [_, mut project] = self.ask(id, |facts| enforcement(&[&resource], facts, facts.root()));
        project.remove(id).unwrap().remove(0)
    }
}

const ALL_OFF: &str = r#"{"disableAllHooks": true}"#;
const GEMINI_OFF: &str = r#"{"hooksConfig": {"enabled": false}}"#;
const OFF: &str = "features.hooks = false";
const ON: &str = "features.hooks = true";
const ALIAS_OFF: &str = "features.codex_hooks = false";
const TRUSTED: &str = "projects.'/app'.trust_level = 'trusted'";
const MEMBER: &str = "/home/.codex/config.toml";
const PROJECT: &str = "/app/.codex/config.toml";
const SYSTEM: &str = "/etc/codex/config.toml";
const MANAGED: &str = "/etc/codex/managed_config.toml";
const REQUIRED: &str = "/etc/codex/requirements.toml";

#[test]
fn each_switch_is_found_in_either_scope_and_its_place_is_named() {
    let listing = |event| json!({"hooksConfig": {"disabled": [hook::posix(event, "gemini")]}});
    let listed = listing(Event::PRE_TOOL_USE).to_string();
    let cases = [
        ("claude", "/app/.claude/settings.json", ALL_OFF),
        ("claude", "/app/src/.claude/settings.local.json", ALL_OFF),
        ("claude", "CLAUDE_CODE_SIMPLE", "1"),
        ("copilot", "/app/.github/copilot/settings.json", ALL_OFF),
        ("copilot", "/app/.claude/settings.json", ALL_OFF),
        ("copilot", "/home/.copilot/hooks/teamai.json", ALL_OFF),
        ("codebuddy", "/app/.codebuddy/settings.json", ALL_OFF),
        ("qoder-cn", "/app/.qoder/settings.local.json", ALL_OFF),
        ("qwen", "/app/.qwen/settings.json", ALL_OFF),
        ("qwen", "/etc/qwen-code/settings.json", ALL_OFF),
        ("qwen", "QWEN_CODE_SAFE_MODE", "True"),
        ("gemini", "/app/.gemini/settings.json", GEMINI_OFF),
        ("gemini", "/etc/gemini-cli/settings.json", GEMINI_OFF),
        ("gemini", "/etc/gemini-cli/system-defaults.json", GEMINI_OFF),
        ("gemini", "/home/.gemini/settings.json", &listed),
        ("gemini", "/app/.gemini/settings.json", &listed),
        ("codex", REQUIRED, "feature_requirements.hooks = false"),
        ("tcodex", "/home/.tcodex/config.toml", OFF),
    ];
    let codex = [MEMBER, PROJECT, SYSTEM, MANAGED, REQUIRED]
        .map(|path| [("codex", path, OFF), ("codex", path, ALIAS_OFF)]);
    for (id, place, text) in cases.into_iter().chain(codex.concat()) {
        assert_eq!(Machine(&[]).off(id), None);
        let why = Machine(&[(place, text)]).off(id).unwrap_or_default();
        assert!(why.contains(place), "{id}, {text} in {place}: {why}");
    }
    let other = listing(Event::STOP).to_string();
    assert_eq!(Machine(&[("/home/.gemini/settings.json", &other)]).off("gemini"), None);
    assert_eq!(Machine(&[("/.claude/settings.json", ALL_OFF)]).off("claude"), None);
}

#[test]
fn copilots_list_of_disabled_hooks_leaves_a_doubt() {
    for (text, is_doubt) in
        [(r#"{"disabledHooks": ["0a"]}"#, true), (r#"{"disabledHooks": []}"#, false)]
    {
        let tool = provider("copilot").unwrap();
        let ask = |facts: &Facts<'_>| hooks_in_doubt(&Policy::of(tool, facts), facts).is_some();
        assert_eq!(
            Machine(&[("/home/.copilot/settings.json", text)]).ask("copilot", ask),
            [is_doubt; 2]
        );
    }
}

/// As `codex features list` answers.
#[test]
fn codexs_layers_have_their_order() {
    let cases: [(&[_], bool); 9] = [
        (&[(MEMBER, ON), (SYSTEM, OFF)], false),
        (&[(MEMBER, ON), (MANAGED, OFF)], true),
        (&[(MEMBER, OFF), (MANAGED, ON)], false),
        (&[(MANAGED, OFF), (REQUIRED, ON)], false),
        (&[(MEMBER, ON), (REQUIRED, ALIAS_OFF)], true),
        (&[(MEMBER, "features.codex_hooks = true"), (SYSTEM, OFF)], true),
        (&[(REQUIRED, "features = {hooks = true, codex_hooks = false}")], false),
        (&[(MEMBER, OFF), (PROJECT, ON)], true),
        (&[(MEMBER, OFF), (PROJECT, ON), (SYSTEM, TRUSTED)], false),
    ];
    for (files, is_off) in cases {
        assert_eq!(Machine(files).off("codex").is_some(), is_off, "{files:?}");
    }
}

#[test]
fn the_plan_names_a_switch_in_the_companys_settings() {
    let notices = |text| {
        let [shares, _] =
            Machine(&[(MANAGED, text)]).ask("codex", |facts| deliver(&Delivery::default(), facts));
        let all = shares.iter().flat_map(|share| &share.output.notices);
        all.filter(|notice| notice.message.contains(MANAGED)).count()
    };
    assert_eq!((notices(OFF), notices(ON)), (1, 0));
}

#[test]
fn a_projects_own_rule_counts_only_once_the_project_is_trusted() {
    let asks = ("/home/.qwen/settings.json", r#"{"security": {"folderTrust": {"enabled": true}}}"#);
    let folders = |text| ("/home/.qwen/trustedFolders.json", text);
    let cases: [(_, &[_], bool); 6] = [
        ("codex", &[], false),
        ("tcodex", &[], false),
        ("codex", &[(MEMBER, TRUSTED)], true),
        ("qwen", &[], true),
        ("qwen", &[asks, folders(r#"{"/app": "DO_NOT_TRUST"}"#)], false),
        ("qwen", &[asks, folders(r#"{"/app": "TRUST_FOLDER"}"#)], true),
    ];
    for (id, files, holds) in cases {
        let [ask, deny] =
            [RuleEffect::Ask, RuleEffect::Deny].map(|own| Machine(files).rule(id, own));
        let standing = if holds { EnforcedBy::Enforced } else { EnforcedBy::Dispatcher };
        assert_eq!(ask.standing, standing, "{id} {files:?}");
        assert!(holds || ask.notes[0].contains("trust"), "{ask:?}");
        // The dispatcher needs no trust, but has no rule of the tool's behind it.
        assert_eq!((deny.standing, deny.file.is_some()), (EnforcedBy::Dispatcher, holds));
    }
    assert!(Machine(&[]).rule("qoder", RuleEffect::Ask).notes[0].contains("project root"));
}

#[test]
fn gemini_runs_no_hook_in_a_folder_that_it_does_not_trust() {
    let waits = |files: &[_]| {
        let tool = provider("gemini").unwrap();
        let ask = |facts: &Facts<'_>| hooks_await_trust(tool, facts, Path::new("/app/src"));
        Machine(files).ask("gemini", ask).map(|why| why.is_some())
    };
    let never = r#"{"security": {"folderTrust": {"enabled": false}}}"#;
    assert_eq!(waits(&[]), [true; 2]);
    assert_eq!(waits(&[("/etc/gemini-cli/settings.json", never)]), [false; 2]);
    let trusted = ("/home/.gemini/trustedFolders.json", r#"{"/app": "TRUST_FOLDER"}"#);
    assert_eq!(waits(&[trusted]), [false; 2]);
}
