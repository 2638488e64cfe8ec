//! The workspace scope: subdirectories, worktrees, git, and several teams on one machine.

use serde_json::json;

use crate::contract::{full_team, second_version};
use crate::support::{Member, TOOLS, Team, skill};

const EXCLUDING: &str = "sharing: {gitExclude: {enabled: true}}\n";

fn untracked(project: &Member) -> String {
    project.git(&["status", "--porcelain", "--untracked-files=all"])
}

fn worktree(project: &Member, path: &str) -> Member {
    project.git(&["worktree", "add", "--quiet", project.path(path).to_str().unwrap()]);
    project.at(path)
}

/// The same member, about to join another team.
fn towards(member: &Member, team: &Team) -> Member {
    let mut member = member.clone();
    member.remote = team.remote.to_str().unwrap().to_owned();
    member
}

#[test]
fn a_subdirectory_belongs_to_its_project() {
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    let home = team.member(&["claude"]);
    let project = home.in_project("shop");
    let deep = project.at("src/deep").joined();
    team.write("rules/a.md", "Two.\n").push();
    deep.pull().says("[workspace] Synced 1 rule: a");

    assert_eq!(project.read(".claude/rules/a.md"), "Two.\n");
    assert!(!deep.has(".claude") && !home.has(".claude/rules"));
    home.run(&["status"]).exits(1).says("teamai status --all");
    home.run(&["-C", "shop/src", "status"]).ok().says("workspace, in ~/shop");
}

#[test]
fn a_folder_outside_git_can_be_a_workspace() {
    let team = full_team();
    team.settings(EXCLUDING).push();
    let folder = team.member(&["claude"]).at("notes").joined();
    assert!(folder.has(".claude/rules/errors.md") && !folder.has(".git"));
    folder.at("sub").pull().says("Already synced");
}

#[test]
fn worktrees_share_the_config_and_each_has_its_own_files() {
    let team = full_team();
    team.settings(EXCLUDING).push();
    let main = team.member(&TOOLS).in_project("shop").joined();
    let side = worktree(&main, "~/side");
    side.pull();
    assert!(side.has(".claude/skills/deploy/SKILL.md"));

    second_version(&team);
    side.pull();
    assert!(side.has(".claude/rules/logs.md") && !main.has(".claude/rules/logs.md"));
    assert_eq!([untracked(&main), untracked(&side)], ["", ""]);

    side.run(&["skill", "exclude", "add", "deploy"]).ok();
    main.pull();
    assert!(!main.has(".claude/skills/deploy") && side.has(".claude/skills/deploy"));
    main.git(&["worktree", "remove", "--force", side.cwd.to_str().unwrap()]);
    main.pull();
    assert_eq!(main.changes(), [""; 0]);
    assert!(!side.cwd.exists());
}

#[test]
fn a_worktree_made_anew_at_the_same_path_gets_its_files_again() {
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    let main = team.member(&["claude"]).in_project("shop").joined();
    for _ in 0..2 {
        let inner = worktree(&main, ".claude/worktrees/fix");
        inner.pull();
        assert!(inner.has(".claude/rules/a.md"));
        main.git(&["worktree", "remove", "--force", inner.cwd.to_str().unwrap()]);
    }
}

#[test]
fn git_exclude_hides_only_what_was_delivered_and_can_be_turned_off() {
    let team = full_team();
    team.settings(EXCLUDING).write("rules/[a] b*.md", "Odd.\n").push();
    let project = team.member(&TOOLS).in_project("shop");
    project.write(".git/info/exclude", "# mine\n*.log\n");
    project.write(".claude/rules/a bc.md", "Mine.\n");
    project.join(&[]).ok();
    assert_eq!(untracked(&project), "?? \".claude/rules/a bc.md\"");
    let local = &project.json("~/.claude.json")["projects"][project.cwd.to_str().unwrap()];
    assert_eq!(local["mcpServers"]["fmt"]["command"], "fmt");

    project.write("~/.teamai/config.yaml", "gitExcludeEnabled: false\n");
    project.pull();
    assert_eq!(project.read(".git/info/exclude"), "# mine\n*.log\n");
    assert!(untracked(&project).contains(".mcp.json"));
    assert!(!project.has("~/.claude.json") && !project.has(".github/mcp.json"));
    assert_eq!(project.changes(), [""; 0]);
}

#[test]
fn a_tracked_copy_is_never_deleted_and_a_tracked_config_is_named() {
    let team = full_team();
    let project = team.member(&["claude", "cursor"]).in_project("shop");
    project.write(".cursor/mcp.json", "{\"mcpServers\": {}}\n");
    project.join(&[]).ok();
    project.git(&["add", ".claude/rules/web/style.md", ".cursor/mcp.json"]);

    team.settings(EXCLUDING);
    second_version(&team);
    project.pull().says("git tracks it").says("git tracks ~/shop/.cursor/mcp.json");
    assert!(project.has(".claude/rules/web/style.md") && !project.has(".cursor/rules/web"));
}

#[test]
fn a_committed_agents_md_is_left_alone() {
    let team = full_team();
    let project = team.member(&TOOLS).in_project("shop");
    for name in ["AGENTS.md", "CLAUDE.md"] {
        project.write(name, "Ours.\n");
    }
    project.join(&[]).ok();
    assert_eq!([project.read("AGENTS.md"), project.read("CLAUDE.md")], ["Ours.\n"; 2]);
    assert!(project.read(".claude/rules/teamai-context-culture.md").contains("Be kind."));
}

#[test]
fn inheriting_also_syncs_the_user_scopes_skills_rules_and_agents() {
    let company = Team::with(&[("rules/all.md", "One.\n")]);
    let home = company.member(&["claude"]).joined();
    let squad = Team::with(&[("rules/own.md", "Own.\n")]);
    let project = towards(&home.in_project("shop"), &squad).joined();
    company.write("rules/all.md", "Two.\n").write("docs/new.md", "New.\n").push();
    project.join(&["--inherit-user-scope"]).ok().says("[user] Synced 1 rule: all");
    assert_eq!(home.read(".claude/rules/all.md"), "Two.\n");
    assert!(!home.has(".teamai/docs") && !project.has(".claude/rules/all.md"));
    project.run(&["why", "~/.claude/rules/all.md"]).ok().omits("is yours").says("user scope");
    assert_eq!(home.changes(), ["create doc.new new"]);
    project.pull();
    assert_eq!(home.changes(), [""; 0]);
}

#[test]
fn two_teams_share_a_machine() {
    let files = |who: &str| {
        let team = Team::with(&[("skills/deploy/SKILL.md", &skill("deploy", who))]);
        team.write("team-scripts/same.sh", "true\n").write("team-scripts/own.sh", who).push();
        team
    };
    let (one, two) = (files("one"), files("two"));
    let home = one.member(&["claude"]);
    let first = home.in_project("first").joined();
    let second = towards(&home.in_project("second"), &two);
    second.join(&[]).says("script.own.sh").says("two owners want different content");
    assert!(first.read(".claude/skills/deploy/SKILL.md").ends_with("one\n"));
    assert!(second.read(".claude/skills/deploy/SKILL.md").ends_with("two\n"));
    assert_eq!(home.read(".teamai/team-scripts/own.sh"), "one");

    first.run(&["uninstall", "--force"]).ok();
    assert!(home.has(".teamai/team-scripts/same.sh"));
    assert!(home.read(".claude/settings.json").contains("hook-dispatch session-start"));
    second.pull();
    assert_eq!(home.read(".teamai/team-scripts/own.sh"), "two");
}

#[test]
fn a_broken_workspace_config_never_falls_back_to_the_user_scope() {
    let team = Team::with(&[]);
    let project = team.member(&["claude"]).joined().in_project("shop").joined();
    let data = project.run(&["status", "--json"]).json()["data"].as_str().unwrap().to_owned();
    project.append(&format!("{data}/config.yaml"), "projects: [\n");
    for command in ["pull", "status", "list"] {
        project.run(&[command]).exits(1).says("config.yaml:");
    }
}

#[test]
fn status_all_flags_a_project_that_is_gone() {
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    let home = team.member(&["claude"]).joined();
    std::fs::remove_dir_all(home.in_project("shop").joined().cwd).unwrap();
    home.run(&["status", "--all"]).ok().says("~/shop  $ROOT/team.git  orphan");
    let orphans = || {
        let report = home.run(&["status", "--all", "--json"]).json();
        report["installs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["orphan"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(orphans(), [json!(false), json!(true)]);
    home.run(&["-C", "shop", "uninstall", "--force"]).ok();
    assert_eq!(orphans(), [json!(false)]);
    assert!(home.has(".claude/rules/a.md") && !home.has("shop"));
}
