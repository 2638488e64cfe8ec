//! Files that the member and their tools also write.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::{Team, Tree, assert_same};

const SERVER: &str = "servers:\n- {name: fmt, transport: stdio, command: fmt}\n";
const HOOK: &str = "hooks:\n- {id: hi, description: h, event: PreToolUse, command: echo hi}\n";
const MCP: &str = "~/.cursor/mcp.json";

fn team() -> Team {
    Team::with(&[("mcp/mcp.yaml", SERVER), ("hooks/hooks.yaml", HOOK), ("rules/a.md", "A.\n")])
}

#[test]
fn a_config_that_cannot_be_read_is_named_and_left_while_the_rest_proceeds() {
    let team = team();
    let member = team.member(&["cursor", "claude"]);
    member.join(&["--no-apply"]).ok();
    let broken = "{\"mcpServers\": {";
    member.write(MCP, broken);
    member.run(&["pull"]).exits(1).says(".cursor/mcp.json").says("left alone");
    assert_eq!(member.read(MCP), broken);
    assert_eq!(member.json("~/.claude.json")["mcpServers"]["fmt"]["command"], "fmt");
    fs::remove_file(member.path(MCP)).unwrap();
    fs::create_dir(member.path(MCP)).unwrap();
    member.run(&["pull"]).exits(1).says(".cursor/mcp.json");
}

#[test]
fn uninstall_keeps_its_records_until_a_broken_config_is_mended() {
    let team = team();
    for lose_ledger in [false, true] {
        let member = team.member(&["cursor"]);
        member.write(MCP, "{\"mcpServers\": {\"mine\": {}}}");
        member.join(&[]).ok();
        let whole = member.read(MCP);
        member.append(MCP, "}");
        lose_ledger.then(|| fs::remove_file(member.path("~/.teamai/ledger.db")).unwrap());
        member.run(&["uninstall", "--force"]).exits(1).says("mcp.json").says("keeps its records");
        assert_eq!(member.read(MCP), whole.clone() + "}");
        member.write(MCP, whole);
        member.run(&["uninstall", "--force"]).ok();
        assert_eq!(member.read(MCP), "{\"mcpServers\": {\"mine\": {}}}");
        assert!(!member.has("~/.teamai"));
    }
}

#[test]
fn later_pulls_write_nothing() {
    let team = team();
    let member = team.member(&["claude", "codex"]).joined();
    let stamps = || -> Vec<_> {
        let files = member.tree().delivered().0.into_keys().filter(|path| path.is_file());
        files.map(|path| path.metadata().unwrap()).map(|m| (m.ino(), m.ctime_nsec())).collect()
    };
    let before = stamps();
    member.pull();
    member.pull();
    assert_eq!(stamps(), before);
    let hooks = &member.json("~/.claude/settings.json")["hooks"]["PreToolUse"];
    assert_eq!(hooks.as_array().unwrap().len(), 1);
}

#[test]
fn entries_are_still_ours_after_the_tool_saves_them_its_own_way() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    let mut settings = member.json("~/.claude/settings.json");
    let mine = json!({"hooks": [{"type": "command", "command": "mine"}]});
    settings["hooks"]["PreToolUse"].as_array_mut().unwrap().insert(0, mine.clone());
    settings.sort_all_objects();
    member.write("~/.claude/settings.json", settings.to_string());
    member.write("~/.claude.json", r#"{"n":1,"mcpServers":{"fmt":{"env":{},"command":"fmt"}}}"#);
    assert!(member.changes().is_empty());
    member.run(&["uninstall", "--force"]).ok();
    assert_eq!(member.json("~/.claude/settings.json"), json!({"hooks": {"PreToolUse": [mine]}}));
    assert_eq!(member.read("~/.claude.json"), r#"{"n":1}"#);
}

#[test]
fn a_file_is_no_longer_teamais_once_its_last_entry_is_the_members() {
    let team = team();
    let member = team.member(&["cursor"]).joined();
    member.write(MCP, r#"{"mcpServers": {"fmt": {"command": "mine"}}}"#);
    team.remove("mcp").push();
    member.pull().says("you edited it");
    member.write(MCP, "{\"mcpServers\": {}}\n");
    team.write("mcp/mcp.yaml", SERVER).push();
    member.pull();
    member.run(&["uninstall", "--force"]).ok();
    assert_eq!(member.read(MCP), "{\"mcpServers\": {}}\n");
}

#[test]
fn entries_follow_a_config_into_dotfiles_and_out_again() {
    let team = team();
    let member = team.member(&["cursor"]);
    member.write(MCP, "{\"mine\": 1}");
    member.join(&[]).ok();
    fs::rename(member.path(MCP), member.path("~/dot.json")).unwrap();
    member.link(MCP, "~/dot.json");
    assert!(member.changes().is_empty());
    // As a tool does that saves by renaming.
    fs::remove_file(member.path(MCP)).unwrap();
    member.write(MCP, member.read("~/dot.json"));
    member.pull();
    team.remove("mcp").push();
    member.pull();
    assert!(!member.read(MCP).contains("fmt"), "{}", member.read(MCP));
}

#[test]
fn pulls_at_once_apply_once_and_never_show_half_a_file() {
    let team = team();
    let member = team.member(&["claude"]);
    let own = json!({"history": vec!["some text"; 5_000]});
    member.write("~/.claude.json", own.to_string());
    let before = member.tree();
    member.join(&["--no-apply"]).ok();
    std::thread::scope(|scope| {
        let pulls = [(); 4].map(|()| scope.spawn(|| member.pull()));
        while !pulls.iter().all(|pull| pull.is_finished()) {
            assert_eq!(member.json("~/.claude.json")["history"], own["history"]);
        }
    });
    assert_eq!(member.run(&["history", "--json"]).json()["runs"].as_array().unwrap().len(), 1);
    member.run(&["uninstall", "--force"]).ok();
    assert_same(&before, &member.tree(), "after concurrent pulls");
}

#[test]
fn uninstall_needs_a_yes_and_a_dry_run_changes_nothing() {
    let team = team();
    let member = team.member(&["claude", "cursor"]).joined();
    let before = member.tree().delivered();
    member.run(&["uninstall"]).exits(2).says("--force");
    member.run(&["uninstall", "--dry-run", "--agent", "cursor"]).ok().says("mcp.fmt");
    assert_same(&before, &member.tree().delivered(), "refused");

    member.run(&["uninstall", "--force", "--agent", "cursor"]).ok();
    member.pull();
    assert!(Tree::of(&member.path("~/.cursor")).0.is_empty());
    assert!(member.has("~/.claude/rules/a.md"));
}

#[test]
fn what_two_installs_share_stays_until_the_last_one_goes() {
    let team = team();
    let user = team.member(&["claude"]);
    let project = user.in_project("app");
    let before = user.tree();
    let (user, project) = (user.joined(), project.joined());
    user.run(&["uninstall", "--force"]).ok();
    assert!(project.changes().is_empty() && user.has("~/.teamai/bin/teamai"));
    project.run(&["uninstall", "--force"]).ok();
    assert_same(&before, &user.tree(), "after both");
}
