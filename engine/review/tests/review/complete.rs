//! The pull-request plan misses nothing: whatever a real pull does, it has a row for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use teamai_plans::{Action, Change, EffectState, Plan, TeamChange, TeamPlan};
use teamai_schemas::{Address, Kind};

use crate::fixture::*;
use crate::support::{Member, Says, Team, isolated, skill};

/// The lines of `teamai.yaml`. Each may be there in one of its forms, or not at all.
const SETTINGS: &[&[&str]] = &[
    &["usageReport: false", "usageReport: true"],
    &[
        "sessions: {publish: {attended: off}}",
        "sessions: {publish: {attended: ask, unattended: off}}",
    ],
    &["publicSkills: [one]"],
    &["tools: [claude]", "tools: [cursor]"],
    &["scripts: {postPull: {path: after.js}}"],
    &["packages: {npm: [{name: a, global: true}]}", "packages: {npm: [{name: b, global: true}]}"],
    &["releases: https://git.example.com/teamai.git"],
    &[
        "sharing: {rules: {enforced: [one]}}",
        "sharing: {hooks: {autoApply: false}}",
        "sharing: {hooks: {requireTeamScripts: true}}",
        "sharing: {mcp: {allowedCommands: [red]}}",
        "sharing: {env: {injectShellProfile: false}}",
        "sharing: {docs: {localDir: notes}}",
        "sharing: {recall: {enabled: true}, contributeHint: {enabled: false}}",
    ],
];

/// Each file with its forms. Besides those it may be missing. A path that is empty is a setting.
fn slots() -> Vec<(String, Vec<String>)> {
    let mut all: Vec<(String, Vec<String>)> = Vec::new();
    let mut add = |path: &str, forms: &[&str]| {
        all.push((path.to_owned(), forms.iter().map(|form| format!("{form}\n")).collect()));
    };
    SETTINGS.iter().for_each(|forms| add("", forms));
    let hook = |more: &str| format!("hooks: [{{id: h, description: H, event: Stop, {more}}}]");
    let server = |more: &str| format!("servers: [{{name: s, transport: stdio, {more}}}]");
    let agent =
        |more: &str| format!("name: helper\ndescription: Helps\ninstructions: Help.\n{more}");
    // A name is in one namespace and perhaps the root, so that few members meet a clash.
    for place in ["", "a/"] {
        let hooks =
            ["command: red", "command: red, roles: [b]", "command: blue, tools: [codex]"].map(hook);
        add(&format!("hooks/{place}hooks.yaml"), &hooks.each_ref().map(String::as_str));
        let servers = [
            "command: red",
            "command: '${TOOL}'",
            "command: blue, roles: [b]",
            "command: red, requires: [absent]",
        ]
        .map(server);
        add(&format!("mcp/{place}mcp.yaml"), &servers.each_ref().map(String::as_str));
        let agents = ["model: strong", "targets: [codex]", "tools: [Read]"].map(agent);
        add(&format!("agents/{place}helper.yaml"), &agents.each_ref().map(String::as_str));
        add(&format!("rules/{place}one.md"), &["One.", "---\npaths: ['*.rs']\n---\nOne."]);
        add(&format!("commands/{place}one.md"), &["Do.", "---\nmodel: mine\n---\nDo !`date`."]);
    }
    for (place, name) in [("", "root"), ("b/", "one"), ("p/", "two")] {
        add(
            &format!("skills/{place}{name}/SKILL.md"),
            &[&skill(name, "Do."), &skill(name, "Do more.")],
        );
    }
    for place in ["", "b/"] {
        let value = |text| format!("variables: [{{key: TOOL, value: {text}}}]");
        add(&format!("env/{place}env.yaml"), &[&value("red"), &value("green")]);
        add(&format!("claudemd/{place}notes.md"), &["Note.", "Another."]);
    }
    add(
        "models/p/aliases.yaml",
        &["aliases: {strong: {claude: opus}}", "aliases: {mine: {claude: haiku}}"],
    );
    add("permissions/permissions.yaml", &["allow: ['Bash(git *)']", "maxMode: plan"]);
    add(
        "permissions/b/permissions.yaml",
        &["deny: ['Bash(git push *)']", "ask: [{rule: Bash, message: Why}]"],
    );
    add("hooks/hooks.yaml", &["builtin: {disabled: ['Hook dispatch stop']}"]);
    add(
        "tags.yaml",
        &["rules: {a/one: [x], one: [y]}", "skills: {root: [x]}\nrules: {a/one: [y]}"],
    );
    add("manifest/members.yaml", &["members: {m0: [a, b]}\ndefault: [b]", "members: {m1: [a]}"]);
    add("team-scripts/run.sh", &["echo 1", "echo 2"]);
    add("docs/guide.md", &["Guide.", "More."]);
    add("scorers/tidy.md", &["Tidy?", "Neat?"]);
    add("scorers/scoring.yaml", &["sessions: true"]);
    add("lib/data.json", &["1", "2"]);
    add("README.md", &["Ours.", "Still ours."]);
    all
}

fn write(team: &Team, slots: &[(String, Vec<String>)], choices: &[usize]) {
    let (mut settings, mut files) = (String::new(), BTreeMap::new());
    for ((path, forms), choice) in slots.iter().zip(choices) {
        let form = forms.get(choice % (forms.len() + 1));
        match path.as_str() {
            "" => settings.extend(form.cloned()),
            _ => files.entry(path).or_insert_with(String::new).extend(form.cloned()),
        }
    }
    team.settings(&settings);
    for (path, text) in files {
        team.write(path, &text);
        if text.is_empty() {
            let file = team.work.join(path);
            std::fs::remove_file(file).unwrap();
        }
    }
}

/// The member's files, without teamai's own records.
fn files(folder: &Path, all: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap().is_dir() {
            _ if entry.file_name() == ".teamai" => {}
            true => files(&entry.path(), all),
            false => _ = all.insert(entry.path(), std::fs::read(entry.path()).unwrap()),
        }
    }
}

/// All that decides what teamai runs, publishes or allows on a member's machine.
#[derive(PartialEq)]
struct State {
    files: BTreeMap<PathBuf, Vec<u8>>,
    settings: String,
    is_held: bool,
    waiting: BTreeSet<Address>,
}

fn pull(member: &Member) -> (Plan, State) {
    let (plan, mut all) = (member.pull(), BTreeMap::new());
    files(&member.machine.home, &mut all);
    let team = member.install().team().unwrap().team;
    let settings = format!("{:?}", (&team.settings, &team.builtins, &team.scoring));
    let waiting = plan.effects_that(EffectState::Deferred).map(|it| it.resource.clone()).collect();
    let state = State { files: all, settings, is_held: plan.incomplete(), waiting };
    (plan, state)
}

fn check(review: &TeamPlan, name: Option<&String>, plan: &Plan, [was, is]: [&State; 2]) {
    let shown = || format!("{}\nThe pull: {:#?}", text(review), plan.changes);
    let is_setting = |kind| matches!(kind, Kind::Setting | Kind::Builtin);
    let has_setting = review
        .changes
        .iter()
        .any(|it| is_setting(it.resource.kind()) || it.resource.name() == "postPull");
    assert!(was.settings == is.settings || has_setting, "{}", shown());
    assert!(was.files == is.files || review.pending(), "{}", shown());
    let written =
        plan.changes.iter().filter(|it| it.action.writes() && it.resource.kind() != Kind::Builtin);
    // A member's plan marks any new copy of a command that has shell, even if that is the same.
    let is_new_code = |it: &Change| {
        it.runs_code && (it.resource.kind(), it.action) != (Kind::Command, Action::Update)
    };
    let packages = is.waiting.difference(&was.waiting).map(|address| (address, true));
    for (address, runs_code) in written.map(|it| (&it.resource, is_new_code(it))).chain(packages) {
        let mut rows = review.changes.iter().filter(|row| row.resource == *address);
        let is_theirs = |row: &&TeamChange| name.is_none_or(|name| row.reach.names.contains(name));
        // What waited for `autoApply` had its row in an earlier plan.
        let waited = review.changes.iter().any(|row| row.resource.name().ends_with("autoApply"));
        assert!(
            waited || rows.find(is_theirs).is_some(),
            "no row for {address} and {name:?}\n{}",
            shown()
        );
        assert!(
            waited || !runs_code || is_denied(review, "runs-code"),
            "{address} is code\n{}",
            shown()
        );
    }
}

#[test]
fn whatever_a_pull_changes_has_a_row() {
    let slots = slots();
    let member = (
        subsequence(vec!["a", "b"], 0..=2),
        subsequence(vec!["p"], 0..=1),
        subsequence(vec!["x", "y"], 0..=1),
    );
    let commit = vec((any::<Index>(), 1..4usize), 1..3);
    let inputs = (vec(0..8usize, slots.len()), vec(member, 3), vec(commit, 12));
    let config = Config {
        cases: 3,
        rng_seed: RngSeed::Fixed(18),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    isolated(|| {
        proptest!(config, |((mut choices, audiences, commits) in inputs)| {
            let all = "skills: [N], knowledge: [N], agents: [N], commands: [N], hooks: [N], mcp: [N], env: [N], models: [N], permissions: [N]";
            let group = |id| format!("{{id: {id}, resources: {{{}}}}}", all.replace('N', id));
            let team = Team::empty();
            team.write("manifest/roles.yaml", format!("roles: [{}, {}]\n", group("a"), group("b")));
            team.write("manifest/projects.yaml", format!("projects: [{}]\n", group("p")));
            write(team.write("after.js", "require('./lib/data')\n"), &slots, &choices);
            team.push();
            let (mut members, mut entries) = (Vec::new(), Vec::new());
            for (number, (roles, projects, tags)) in audiences.iter().enumerate() {
                let (name, more) = (format!("m{number}"), roles.get(1..).unwrap_or_default());
                let keys = json!({"username": name, "primaryRole": roles.first(), "additionalRoles": more, "projects": projects, "subscribedTags": tags});
                let member = team.member(&["claude", "codex", "opencode"]).joined_with(keys);
                entries.push((name.clone(), format!("role: {}\nprojects: {}", json!(roles), json!(projects))));
                // The roster does not know tags.
                members.push((pull(&member).1, member, tags.is_empty().then_some(name)));
            }
            roster(&team, &Vec::from_iter(entries.iter().map(|(name, lines)| (&**name, &**lines))));
            for edits in commits {
                edits.iter().for_each(|(slot, step)| choices[slot.index(slots.len())] += step);
                write(&team, &slots, &choices);
                let review = review(&team);
                let is_edit = !team.git(&["status", "--porcelain"]).is_empty();
                team.push();
                for (was, member, name) in &mut members {
                    let (plan, is) = pull(member);
                    let runs = plan.effects_that(EffectState::Planned).next().is_some();
                    assert!(!(is_edit && runs) || review.pending() || was.is_held, "{}", text(&review));
                    // What an error held had its row when it was proposed.
                    if !was.is_held {
                        check(&review, name.as_ref(), &plan, [was, &is]);
                    }
                    *was = is;
                }
            }
        });
    });
}

#[test]
fn each_setting_has_a_row_and_one_that_loosens_is_a_risk() {
    isolated(|| {
        let team = team(&[]);
        for (old, new, key, loosens) in [
            ("usageReport: false", "", "usageReport", true),
            ("", "usageReport: false", "usageReport", false),
            (
                "sessions: {publish: {attended: off}}",
                "sessions: {publish: {attended: ask}}",
                "sessions.publish.attended",
                true,
            ),
            ("sharing: {rules: {enforced: [errors]}}", "", "sharing.rules.enforced", true),
            (
                "",
                "sharing: {env: {injectShellProfile: false}}",
                "sharing.env.injectShellProfile",
                false,
            ),
            ("", "publicSkills: [deploy]", "publicSkills", true),
            ("", "sharing: {hooks: {autoApply: false}}", "sharing.hooks.autoApply", false),
            ("", "provider: gitlab", "provider", false),
        ] {
            team.settings(old).push();
            let plan = review(team.settings(new));
            assert_eq!(changes(&json!(plan)), [format!("update setting.{key} back,front/")]);
            assert!(plan.pending() && is_denied(&plan, "setting.*"));
            assert_eq!(is_denied(&plan, "policy"), loosens, "{key}");
        }
    });
}

#[test]
fn scorers_sources_messages_and_knowledge_have_rows() {
    isolated(|| {
        let team = team(&[("scorers/tidy.md", "Tidy?\n"), ("learnings/a.md", "Old.\n")]);
        vendor(&team, [("lint/SKILL.md".to_owned(), skill("lint", "Lint."))]);
        let source = |name| format!("sources: [{{name: vendor, repo: {VENDOR}, ref: {name}}}]\n");
        let denies = |text| format!("deny: [{{rule: WebFetch, message: {text}}}]\n");
        team.settings(&source("v1")).write("permissions/permissions.yaml", denies("Ask")).push();
        team.settings(&source("main")).write("permissions/permissions.yaml", denies("Never"));
        team.write("scorers/tidy.md", "Neat?\n")
            .write("learnings/a.md", "New.\n")
            .write("rules/.removed", "old\n");
        let rows = Vec::from_iter(review(&team).changes.iter().map(|it| it.resource.to_string()));
        let settings = ["setting.removed", "setting.scorers/tidy", "setting.sources/vendor"];
        assert_eq!(
            rows,
            [&["permission.deny.WebFetch"], &settings[..], &["knowledge.learnings/a"]].concat()
        );
        comment(&team).says("+ref: main").says("+message: Never");
    });
}

#[test]
fn a_setting_shows_even_beside_an_error_and_a_lost_teamai_yaml_is_one() {
    isolated(|| {
        let team = team(&[]);
        team.settings("usageReport: false").push();
        let plan = review(team.settings("").write("manifest/roles.yaml", "roles: [\n"));
        assert!(plan.incomplete() && is_denied(&plan, "policy"));

        let plan = review(team.write("manifest/roles.yaml", ROLES).remove("teamai.yaml"));
        assert!(plan.incomplete());
        text(&plan).omits("no changes");
    });
}

#[test]
fn code_that_takes_two_roles_does_not_pass_the_gate() {
    isolated(|| {
        let team = team(&[]);
        team.write(
            "hooks/back/hooks.yaml",
            hooks("echo both").replace("event:", "roles: [front], event:"),
        );
        let plan = review(&team);
        assert!(is_denied(&plan, "runs-code"));
        text(&plan).says("role back with role front").omits("Reaches nobody");
    });
}

#[test]
fn a_command_that_a_new_skill_displaces_has_a_row() {
    isolated(|| {
        let team = team(&[("commands/ship.md", "Ship.\n")]);
        team.write("skills/back/ship/SKILL.md", skill("ship", "Ship."));
        assert_eq!(changes(&plan(&team)), ["create skill.ship back/", "delete command.ship back/"]);
        text(&review(&team)).says("skill.ship now stands in its way");
    });
}

#[test]
fn a_binary_file_a_huge_change_and_a_broken_base_each_give_a_plan() {
    isolated(|| {
        let team = team(&[]);
        team.write("skills/back/deploy/logo.png", b"\x89PNG\0\xff");
        comment(&team).says("1 to change").says("binary file");

        (0..5_000).for_each(|n| {
            _ = team.write(&format!("docs/{}/{n}.md", n % 50), format!("Page {n}.\n"))
        });
        let page = comment(&team);
        assert!(page.len() < 65_536);
        page.says("5000 to add");

        team.remove("docs").write("teamai.yaml", "team: [\n").push();
        let plan = review(team.write("rules/new.md", "New.\n"));
        assert!(plan.incomplete());
        text(&plan).omits("no changes");
        text(&review(team.settings(""))).says("repairs the base").says("+ rule.new");
    });
}
