//! docs/tools.md, which is generated from the providers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use teamai_providers::{
    EnforcedBy, Enforcement, Facts, Files, PROVIDERS, Provider, Route, Scope, enforcement, routes,
};
use teamai_schemas::{Address, Body, Kind, Permission, Resource, RuleEffect, Settings, Source};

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
fn in_each_scope<T>(tool: &Provider, ask: impl Fn(&Facts<'_>) -> T) -> [T; 2] {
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

/// Its routes in the user scope and in a workspace.
fn alone(tool: &Provider) -> Vec<(Route, Route)> {
    let [user, project] = in_each_scope(tool, |facts| routes(facts).remove(tool.id()).unwrap());
    user.into_iter().zip(project).collect()
}

/// The table of denies and asks, with each reason once below it.
fn guards() -> String {
    let rules = [
        (RuleEffect::Deny, "Bash(git push *)"),
        (RuleEffect::Deny, "Read(./.env)"),
        (RuleEffect::Deny, "Edit(./db/**)"),
        (RuleEffect::Deny, "WebFetch(domain:x.com)"),
        (RuleEffect::Deny, "mcp__db__drop"),
        (RuleEffect::Ask, "Bash(npm publish *)"),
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
        let rows = |facts: &Facts<'_>| {
            enforcement(&resources.each_ref(), facts, root(facts)).remove(tool.id())
        };
        let [user, project] = in_each_scope(tool, rows).map(Option::unwrap);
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
        let (id, routes) = (tool.id(), alone(tool));
        let version = routes.iter().find_map(|(user, _)| user.proven).unwrap_or_default();
        let (name, home, variables) = (tool.name(), tool.usual_home(), code(tool.variables()));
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
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/tools.md");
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
    let listed: BTreeSet<&str> =
        PROVIDERS.iter().flat_map(|tool| tool.variables()).copied().collect();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tools");
    for entry in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        let uses = text.split("path_in(\"").skip(1);
        // The system's own folders have no underscore in their names.
        for name in uses.filter_map(|rest| rest.split('"').next()).filter(|name| name.contains('_'))
        {
            // It moves only the file of permission rules.
            let is_known = listed.contains(name) || name == "CURSOR_CONFIG_DIR";
            assert!(is_known, "add {name} to its provider's `variables`");
        }
    }
}

#[test]
fn every_listed_variable_moves_its_tool() {
    for tool in PROVIDERS {
        for name in tool.variables() {
            let moves = |facts: &Facts<'_>| {
                // Some variables hold a word and some an absolute path.
                ["other", std::path::MAIN_SEPARATOR_STR].into_iter().any(|value| {
                    let variables = &[(name.to_string(), value.to_owned())].into();
                    tool.anchors(&Facts { variables, ..*facts }) != tool.anchors(facts)
                })
            };
            assert!(in_each_scope(tool, moves)[0], "{} with {name}", tool.id());
        }
    }
}

fn root<'a>(facts: &Facts<'a>) -> &'a Path {
    if let Scope::Workspace { root, .. } = facts.scope { root } else { facts.home }
}
