//! `teamai tools`, and the page of the manual that is generated from the providers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_providers::{
    EnforcedBy, Enforcement, Facts, Files, PROVIDERS, Provider, Route, Scope, enforcement,
    home_variables, routes,
};
use teamai_schemas::{Address, Body, Effect, Kind, Permission, Resource, Settings, Source};

use crate::support::{Team, assert_same, skill};

fn tool<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["tools"].as_array().unwrap().iter().find(|tool| tool["id"] == id).unwrap()
}

#[test]
fn without_a_team_it_lists_what_is_installed_and_writes_nothing() {
    let team = Team::empty();
    let member = team.member(&["claude"]);
    let member = member.with("CODEX_HOME", member.path("~/nowhere"));
    let before = member.tree();
    let output = member.run(&["tools"]).ok().says("Installed\n  claude  ~/.claude  skills, rules");
    let output = output.says("codex: no ~/nowhere (from CODEX_HOME)").says("teamai init REPO");
    assert!(output.stdout.lines().count() < 15, "{output}");
    member.run(&["tools", "kiro"]).ok().says("KIRO_HOME").says("~/.kiro/steering/NAME.md");
    member.run(&["tools", "claud"]).exits(1).says("Did you mean `claude`?");
    let report = member.run(&["tools", "--json"]).ok().json();
    assert_eq!(report["tools"].as_array().unwrap().len(), PROVIDERS.len());
    assert_eq!(
        (&report["scope"], &tool(&report, "claude")["state"]),
        (&json!(null), &json!("installed"))
    );
    assert_same(&before, &member.tree(), "tools");
}

#[test]
fn it_says_why_each_tool_is_active_or_not() {
    let team = Team::with(&[("skills/deploy/SKILL.md", &skill("deploy", "Go."))]);
    team.settings("toolPaths:\n  claude: {skills: .claude/skills}\n  codex: {}\n").push();
    let member = team.member(&["codex", "cursor"]);
    let member = member.with("CLAUDE_CONFIG_DIR", &member.at("~/work").cwd).joined();
    member.append("~/.teamai/config.yaml", "disabledAgents: [codex]\n");
    (member.run(&["tools"]).ok())
        .says("Active\n  claude  ~/work (from CLAUDE_CONFIG_DIR)  1 skill\n")
        .says("disabledAgents lists it, in ~/.teamai/config.yaml")
        .says("cursor  ~/.cursor  toolPaths in teamai.yaml leaves it out");
    let report = member.run(&["tools", "--json"]).ok().json();
    let states = ["claude", "codex", "cursor", "zed"].map(|id| tool(&report, id)["state"].clone());
    assert_eq!(states, ["active", "turned_off", "left_out", "not_installed"]);
    assert_eq!(tool(&report, "claude")["moved_by"], json!(["CLAUDE_CONFIG_DIR"]));
}

#[test]
fn every_place_that_it_names_is_where_a_pull_writes() {
    let team = Team::with(&[
        ("skills/two/SKILL.md", &skill("two", "Go.")),
        ("commands/one.md", "---\ndescription: d\n---\nGo.\n"),
        ("permissions/permissions.yaml", "deny: ['Bash(rm *)']\n"),
        ("rules/one.md", "Rule.\n"),
        ("claudemd/one.md", "Text.\n"),
        ("agents/one.yaml", "name: one\ndescription: d\ninstructions: i\n"),
        ("mcp/mcp.yaml", "servers: [{name: one, transport: stdio, command: c}]\n"),
        ("hooks/hooks.yaml", "hooks: [{id: one, description: d, event: PreToolUse, command: c}]\n"),
    ]);
    let ids: Vec<&str> = PROVIDERS.iter().map(|tool| tool.id()).collect();
    for member in [team.member(&ids), team.member(&ids).in_project("app")] {
        member.at("~/Documents/Cline/Hooks");
        let member = member.joined();
        let report = member.run(&["tools", "--json"]).ok().json();
        let active = report["tools"].as_array().unwrap().iter().filter(|t| t["active"] == true);
        let routes = active.flat_map(|tool| tool["receives"].as_array().unwrap());
        let paths = routes
            .filter(|r| r["count"] != 0 && r["kind"] != "skill")
            .flat_map(|r| r["paths"].as_array().unwrap());
        let paths: Vec<String> =
            paths.map(|p| p.as_str().unwrap().replace("NAME", "one")).collect();
        let skills = report["tools"].as_array().unwrap().iter().map(|tool| &tool["receives"][0]);
        let skills = skills.filter(|route| route["count"] == 1).map(|route| &route["paths"][0]);
        let skills = skills.map(|path| path.as_str().unwrap().replace("NAME", "two"));
        let paths: Vec<String> = paths.into_iter().chain(skills).collect();
        assert!(paths.len() > 100);
        paths.iter().for_each(|path| assert!(Path::new(path).is_file(), "{path}"));
    }
}

/// A machine on which each tool's home exists, and nothing else.
struct Homes;

impl Files for Homes {
    fn exists(&self, _: &Path) -> bool {
        false
    }

    fn is_folder(&self, path: &Path) -> bool {
        PROVIDERS.iter().any(|tool| Path::new("~").join(tool.usual_home()) == path)
    }

    fn has_program(&self, _: &str) -> bool {
        false
    }

    fn read(&self, _: &Path) -> Option<Vec<u8>> {
        None
    }

    fn real(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn tracked(&self, _: &Path) -> bool {
        false
    }
}

/// The answers for the tool alone, in the user scope and in a workspace.
fn in_each_scope<T>(tool: &dyn Provider, ask: impl Fn(&Facts<'_>) -> T) -> [T; 2] {
    let facts = Facts {
        home: Path::new("~"),
        variables: &BTreeMap::new(),
        scope: &Scope::User,
        data: Path::new("~/.teamai"),
        tools: &[tool.id()],
        settings: &Settings::default(),
        git_exclude: false,
        files: &Homes,
    };
    let project = Scope::Workspace { root: "PROJECT".into(), main: "PROJECT".into() };
    [&Scope::User, &project].map(|scope| ask(&Facts { scope, ..facts }))
}

/// The variables that move the tool, and its routes in the user scope and in a workspace.
fn alone(tool: &dyn Provider) -> (Vec<&'static str>, Vec<(Route, Route)>) {
    let [user, project] = in_each_scope(tool, |facts| routes(facts).remove(tool.id()).unwrap());
    let [variables, _] = in_each_scope(tool, |facts| home_variables(tool, facts));
    (variables, user.into_iter().zip(project).collect())
}

/// The table of denies and asks, with each reason once below it.
fn guards() -> String {
    let rules = [
        (Effect::Deny, "Bash(git push *)"),
        (Effect::Deny, "Read(./.env)"),
        (Effect::Deny, "Edit(./db/**)"),
        (Effect::Deny, "WebFetch(domain:x.com)"),
        (Effect::Deny, "mcp__db__drop"),
        (Effect::Ask, "Bash(npm publish *)"),
    ];
    let resources = rules.map(|(effect, text)| Resource {
        address: Address::new(Kind::Permission, format!("{}.{text}", effect.key()).as_str()),
        identity: text.to_owned(),
        namespace: None,
        source: Source::file(""),
        body: Body::Permission(Permission::parse(effect, text).unwrap()),
    });
    let heads = rules.map(|(effect, text)| format!("{} `{text}`", effect.key())).join(" | ");
    let mut text = format!(
        "\n## Denies and asks\n\n\
         \"Own\" is enforced by a rule in the tool's own settings, \"Dispatcher\" by teamai's hook, and \
         \"No\" not at all.\nWhere the scopes differ, the user scope comes first. \
         [`teamai doctor`](commands.md#doctor) shows the same for your\nteam's rules, and tries them.\n\n\
         | Tool | {heads} |\n|---|{}\n",
        "---|".repeat(rules.len())
    );
    let mut notes: Vec<String> = Vec::new();
    let mut cell = |row: &Enforcement| {
        let mut word = match row.standing {
            EnforcedBy::Enforced => "Own",
            EnforcedBy::Dispatcher => "Dispatcher",
            EnforcedBy::NotEnforced => "No",
        }
        .to_owned();
        for note in &row.notes {
            let at = notes.iter().position(|own| own == note).unwrap_or(notes.len());
            notes.extend((at == notes.len()).then(|| note.clone()));
            write!(word, " ({})", at + 1).unwrap();
        }
        word
    };
    for tool in PROVIDERS {
        let rows = |facts: &Facts<'_>| enforcement(&resources.each_ref(), facts).remove(tool.id());
        let [user, project] = in_each_scope(*tool, rows).map(Option::unwrap);
        let both = user.iter().zip(&project).map(|(user, project)| {
            let mut cells = vec![cell(user), cell(project)];
            cells.dedup();
            cells.join("; ")
        });
        writeln!(text, "| `{}` | {} |", tool.id(), both.collect::<Vec<_>>().join(" | ")).unwrap();
    }
    text += "\n| Note | Reason or limit |\n|---|---|\n";
    (1..).zip(notes).for_each(|(number, note)| writeln!(text, "| {number} | {note} |").unwrap());
    text
}

fn code(words: impl IntoIterator<Item = impl ToString>) -> String {
    let quoted = words.into_iter().map(|word| format!("`{}`", word.to_string()));
    quoted.collect::<Vec<_>>().join(", ").replace("PROJECT/", "")
}

fn cell(route: &Route) -> String {
    let place = match &route.why_not {
        Some(why) => return format!("No: {why}"),
        None if route.by_hook && route.kind == Kind::Permission => {
            "Only denies, through teamai's hook".to_owned()
        }
        None if route.by_hook => "Through teamai's hook".to_owned(),
        None => code(route.paths.iter().map(|path| path.display())),
    };
    format!("{} {place}", if route.proven.is_some() { "●" } else { "○" })
}

fn tables() -> String {
    let mut text =
        "## Homes\n\n| Id | Tool | Home | Moves with | Proven on |\n|---|---|---|---|---|\n"
            .to_owned();
    let mut kinds: Vec<(String, String)> = Vec::new();
    for tool in PROVIDERS {
        let (id, (variables, routes)) = (tool.id(), alone(*tool));
        let version = routes.iter().find_map(|(user, _)| user.proven).unwrap_or_default();
        let (name, home, variables) = (tool.name(), tool.usual_home(), code(variables));
        writeln!(text, "| `{id}` | {name} | `~/{home}` | {variables} | {version} |").unwrap();
        for (index, (user, project)) in routes.iter().enumerate() {
            if index == kinds.len() {
                kinds.push((user.kind.plural(), String::new()));
            }
            let (user, project) = (cell(user), cell(project));
            let project = if user == project { "The same" } else { &project };
            writeln!(kinds[index].1, "| `{id}` | {user} | {project} |").unwrap();
        }
    }
    for (kind, rows) in kinds {
        let title = kind[..1].to_uppercase() + &kind[1..];
        write!(text, "\n## {title}\n\n| Tool | User scope | Workspace |\n|---|---|---|\n{rows}")
            .unwrap();
    }
    text + &guards()
}

#[test]
fn the_manual_lists_what_the_providers_do() {
    const MARK: &str = "<!-- The rest of this page is generated: see providers.md. -->\n\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/tools.md");
    let page = fs::read_to_string(&path).unwrap();
    let wanted = format!("{}{MARK}{}", page.split_once(MARK).unwrap().0, tables());
    assert!(!wanted.contains("sample"), "the sample team's own names must not show");
    if std::env::var_os("TEAMAI_UPDATE_SCHEMAS").is_some() {
        return fs::write(&path, wanted).unwrap();
    }
    assert!(page == wanted, "docs/tools.md is stale: run this test with TEAMAI_UPDATE_SCHEMAS=1");
}

#[test]
fn every_variable_that_a_provider_follows_is_listed() {
    let listed: BTreeSet<&str> = PROVIDERS.iter().flat_map(|tool| alone(*tool).0).collect();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("providers/src/tools");
    for entry in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        let uses =
            ["path_in(\"", "moved by \""].into_iter().flat_map(|start| text.split(start).skip(1));
        // The system's own folders have no underscore in their names.
        for name in uses.filter_map(|rest| rest.split('"').next()).filter(|name| name.contains('_'))
        {
            assert!(listed.contains(name), "add {name} to VARIABLES in providers/src/describe.rs");
        }
    }
}
