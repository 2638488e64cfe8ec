//! A small team, and short forms of its pull-request plan.

use std::path::Path;

use serde_json::{Value, json};
use teamai_base::Machine;
use teamai_core::{Audience, Network, TeamRepo};
use teamai_plans::{Deny, Style, TeamPlan, team_text};
use teamai_review::Comparison;

use crate::support::{Team, skill};

pub(crate) const ROLES: &str = "roles:
  - { id: back, resources: { skills: [back], knowledge: [back], agents: [back], hooks: [back] } }
  - { id: front, resources: { skills: [front] } }
";

pub(crate) const AGENT: &str =
    "name: helper\ndescription: Helps\ninstructions: Help.\nmodel: strong\n";

pub(crate) fn hooks(command: &str) -> String {
    let command = json!(command);
    format!(
        "hooks:\n  - {{ id: guard, description: Guards, event: PreToolUse, matcher: Bash, command: {command} }}\n"
    )
}

pub(crate) fn team(files: &[(&str, &str)]) -> Team {
    let (deploy, style) = (skill("deploy", "Ship it."), skill("style", "Lint it."));
    let usual = [
        ("manifest/roles.yaml", ROLES),
        ("skills/back/deploy/SKILL.md", &deploy),
        ("skills/front/style/SKILL.md", &style),
        ("rules/errors.md", "Name the cause.\n"),
    ];
    Team::with(&[&usual[..], files].concat())
}

pub(crate) fn words(list: &Value) -> String {
    let list = list.as_array().into_iter().flatten();
    list.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(",")
}

/// Each change as "action resource roles/projects".
pub(crate) fn changes(plan: &Value) -> Vec<String> {
    let line = |change: &Value| {
        let [action, resource] = ["action", "resource"].map(|key| change[key].as_str().unwrap());
        format!("{action} {resource} {}/{}", words(&change["roles"]), words(&change["projects"]))
    };
    plan["changes"].as_array().unwrap().iter().map(line).collect()
}

pub(crate) fn risks(plan: &Value) -> Vec<String> {
    let line = |risk: &Value| {
        format!("{} {}", risk["kind"].as_str().unwrap(), risk["resource"].as_str().unwrap_or("-"))
    };
    plan["risks"].as_array().unwrap().iter().map(line).collect()
}

pub(crate) fn commit(team: &Team) {
    team.git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "Propose"]);
}
pub(crate) const PROJECTS: &str =
    "projects:\n  - { id: atlas, resources: { skills: [atlas], env: [atlas], models: [atlas] } }\n";

pub(crate) fn of_main() -> Comparison {
    Comparison { base: "main".into(), ..Comparison::default() }
}

pub(crate) fn in_tools(ids: &[&str]) -> Comparison {
    Comparison { tools: ids.iter().map(|id| id.to_string()).collect(), ..of_main() }
}

pub(crate) fn for_member(role: &str, project: Option<&str>) -> Comparison {
    let (roles, projects) = (vec![role.into()], project.into_iter().map(Into::into).collect());
    Comparison { audience: Some(Audience { roles, projects, ..Audience::default() }), ..of_main() }
}

pub(crate) fn compare(folder: &Path, comparison: &Comparison) -> TeamPlan {
    let machine = Machine { home: home(), cwd: home(), variables: std::env::vars().collect() };
    let repo = TeamRepo::open(folder).unwrap().fetching(&machine, Network::Unattended, true);
    teamai_review::read_versions(&repo, comparison).unwrap().plan(comparison)
}

/// The working tree against `main`.
pub(crate) fn review(team: &Team) -> TeamPlan {
    compare(&team.work, &of_main())
}

pub(crate) fn plan(team: &Team) -> Value {
    json!(review(team))
}

pub(crate) fn text(plan: &TeamPlan) -> String {
    let text = team_text(plan, &Style { verbose: false, width: 100, home: "/home".into() });
    anstream::adapter::strip_str(&text).to_string()
}

pub(crate) fn is_denied(plan: &TeamPlan, what: &str) -> bool {
    what.parse::<Deny>().unwrap().check(plan).is_some()
}

pub(crate) fn comment(team: &Team) -> String {
    teamai_plans::team_markdown(&review(team))
}

/// Gives the checkout a `teamai-reports` with these members, each with its lines of YAML.
pub(crate) fn roster(team: &Team, members: &[(&str, &str)]) {
    team.git(&["init", "--quiet", "../roster"]);
    for (name, lines) in members {
        team.write(
            &format!("../roster/members/{name}.yaml"),
            format!("username: {name}\n{lines}\n"),
        );
    }
    team.git(&["-C", "../roster", "add", "--all"]);
    team.git(&["-C", "../roster", "commit", "--quiet", "--message", "Register"]);
    team.git(&["fetch", "--quiet", "../roster", "main:refs/remotes/origin/teamai-reports"]);
}

/// Commits these files to a repo beside the team's, and pins the source `vendor` at that commit.
pub(crate) fn vendor(team: &Team, files: impl IntoIterator<Item = (String, String)>) {
    team.git(&["init", "--quiet", "../vendor"]);
    files.into_iter().for_each(|(path, text)| _ = team.write(&format!("../vendor/{path}"), text));
    team.git(&["-C", "../vendor", "add", "--all"]);
    team.git(&["-C", "../vendor", "commit", "--quiet", "--message", "Release"]);
    let commit = team.git(&["-C", "../vendor", "rev-parse", "HEAD"]);
    let pin = format!("vendor: {{ repo: {VENDOR}, commit: {commit} }}");
    team.write("teamai.lock", format!("version: 1\nsources:\n  {pin}\n"));
    // The test's own git config leads that address to the folder.
    let config = format!("[url \"{}/vendor\"]\ninsteadOf = {VENDOR}\n", team.root.display());
    std::fs::write(home().join(".gitconfig"), config).unwrap();
}

pub(crate) const VENDOR: &str = "https://git.example.com/vendor/skills.git";

pub(crate) fn home() -> std::path::PathBuf {
    std::env::var_os("HOME").unwrap().into()
}
