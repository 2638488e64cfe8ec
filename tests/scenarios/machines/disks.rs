//! Disks that ignore case, hard links, read-only dotfiles, and other things that real homes have.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::{is_guarded, sh};
use crate::support::{Team, clients, eventually, skill};

const SETTINGS: &str = "~/.claude/settings.json";
const DENY: (&str, &str) = ("permissions/permissions.yaml", "deny: [Bash(terraform destroy*)]\n");

/// Makes a folder ignore case, until this is dropped.
pub(crate) struct Caseless(Child, PathBuf);

impl Caseless {
    pub(crate) fn over(folder: &Path) -> Self {
        let behind = folder.with_extension("disk");
        fs::rename(folder, &behind).unwrap();
        fs::create_dir(folder).unwrap();
        fs::write(behind.join("probe"), "").unwrap();
        let mut python = Command::new(clients().join("pytest/bin/python"));
        python.arg(clients().join("../tools/caseless_fs.py")).args([&behind, folder]);
        let mounted = Self(python.spawn().unwrap(), folder.to_owned());
        eventually("the mount", || fs::remove_file(folder.join("PROBE")).is_ok());
        mounted
    }
}

impl Drop for Caseless {
    fn drop(&mut self) {
        _ = Command::new("fusermount").arg("-uz").arg(&self.1).status();
        _ = Command::new("kill").arg(self.0.id().to_string()).status();
        _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs FUSE"]
fn a_rename_by_case_is_a_rename_on_a_disk_that_ignores_case() {
    let team = Team::with(&[
        ("skills/a/SKILL.md", &skill("a", "Do.")),
        ("skills/a/REFERENCE.md", "Same.\n"),
        ("skills/a/Tips.md", "Old.\n"),
        ("skills/a/Refs/one.md", "One.\n"),
        ("rules/Style.md", "Style.\n"),
    ]);
    let member = team.member(&["claude"]);
    let _disk = Caseless::over(&member.path("~/.claude"));
    let member = member.joined();
    let listed = || {
        sh(&member, "cd .claude; grep -r . rules skills | grep -v SKILL | LC_ALL=C sort -f").stdout
    };
    let before = listed();
    for path in ["skills/a/REFERENCE.md", "skills/a/Tips.md", "skills/a/Refs", "rules/Style.md"] {
        team.git(&["mv", path, &path.to_lowercase()]);
    }
    team.write("skills/a/tips.md", "New.\n").push();
    let after = "rules/style.md:Style.\nskills/a/reference.md:Same.\nskills/a/refs/one.md:One.\nskills/a/tips.md:New.\n";
    member.pull();
    assert_eq!((listed().as_str(), member.changes()), (after, Vec::new()));
    member.run(&["undo", "--yes"]).ok();
    assert_eq!(listed(), before);

    for write in 1.. {
        let cut = member.with("TEAMAI_FAULT", format!("kill:{write}")).run(&["pull"]);
        member.pull();
        member.pull();
        assert_eq!(listed().to_lowercase(), after.to_lowercase(), "killed at write {write}");
        if cut.code == 0 {
            break;
        }
        team.git(&["checkout", "HEAD~", "--no-overlay", "--", "."]);
        team.push();
        member.pull();
        team.git(&["checkout", "HEAD~", "--no-overlay", "--", "."]);
        team.push();
    }
}

#[test]
fn a_hard_linked_file_stays_one_file_even_through_a_kill() {
    let team = Team::with(&[
        ("rules/a.md", "One.\n"),
        ("permissions/permissions.yaml", "deny: [Bash(a b c d), Bash(e)]\n"),
    ]);
    let member = team.member(&["claude"]).joined();
    let files = [
        (SETTINGS, "twin.json"),
        ("~/.claude/rules/a.md", "twin.md"),
        ("~/.teamai/config.yaml", "twin.yaml"),
    ];
    files
        .iter()
        .for_each(|(path, twin)| fs::hard_link(member.path(path), member.path(twin)).unwrap());
    member.run(&["recall", "disable"]).ok();
    for write in 1.. {
        let denies = ["Bash(e)", "Bash(a b c d), Bash(e)"][(write + 1) % 2];
        team.write("rules/a.md", format!("{denies}\n"))
            .write(DENY.0, format!("deny: [{denies}]\n"))
            .push();
        let cut = member.with("TEAMAI_FAULT", format!("kill:{write}")).run(&["pull"]);
        member.pull();
        assert_eq!(member.read("twin.md"), format!("{denies}\n"));
        assert_eq!(member.json("twin.json").to_string().contains("a b c d"), write % 2 == 0);
        files.iter().for_each(|(path, twin)| assert_eq!(member.read(path), member.read(twin)));
        assert_eq!(sh(&member, "find . -name '.teamai-*'").stdout, "");
        if cut.code == 0 {
            break;
        }
    }
}

#[test]
fn copies_that_were_linked_to_save_room_part_again_and_a_linked_config_gets_no_value() {
    let server = "servers: [{name: api, transport: http, url: 'https://a.example.com', headers: {X-Key: '${API_TOKEN}'}}]\n";
    let team = Team::with(&[
        ("rules/a.md", "Same.\n"),
        ("rules/b.md", "Same.\n"),
        ("env/secrets.yaml", "secrets: [{key: API_TOKEN}]\n"),
        ("mcp/mcp.yaml", server),
    ]);
    let member = team.member(&["claude"]).joined();
    sh(
        &member,
        "ln -f .claude/rules/a.md .claude/rules/b.md; echo {} > .claude.json; ln .claude.json twin",
    );
    team.write("rules/a.md", "New.\n").push();
    sh(&member, r#"echo stored-value-4417 | "$TEAMAI" env set API_TOKEN --stdin; "$TEAMAI" pull"#);
    assert_eq!(
        [member.read(".claude/rules/a.md"), member.read(".claude/rules/b.md")],
        ["New.\n", "Same.\n"]
    );
    assert!(!member.read("twin").contains("stored-value"));
}

#[test]
fn read_only_dotfiles_are_named_and_fail_no_pull() {
    let team =
        Team::with(&[DENY, ("rules/a.md", "One.\n"), ("skills/a/SKILL.md", &skill("a", "Do."))]);
    let member = team.member(&["claude"]);
    sh(
        &member,
        "mkdir -p store/skills; echo {} > store/settings.json; chmod -R a-w store; ln -s ~/store/* .claude",
    );
    let joined =
        member.join(&[]).ok().says("skills is read-only").says("add by hand").says("hook-dispatch");
    joined.says("Bash(terraform destroy*)");
    member.pull().omits("Already synced");
    assert!(member.has(".claude/rules/a.md") && member.read(SETTINGS) == "{}\n");
    member.run(&["doctor"]).exits(1);

    sh(&member, "chmod -R u+w store");
    member.pull().omits("read-only");
    assert!(is_guarded(&member));
}

#[test]
fn an_undo_gives_a_config_its_earlier_bytes() {
    let servers = |names: &[&str]| {
        let all =
            names.iter().map(|name| format!("{{name: {name}, transport: stdio, command: {name}}}"));
        format!("servers: [{}]\n", Vec::from_iter(all).join(", "))
    };
    let team = Team::with(&[
        ("mcp/mcp.yaml", &servers(&["a", "b", "c"])),
        ("rules/a.md", "A.\n"),
        ("rules/b.md", "B.\n"),
    ]);
    let member = team.member(&["claude", "codex"]);
    member.write(".codex/config.toml", "model = 'mine'\n");
    let member = member.joined();
    let config = member.read(".codex/config.toml").replace("command = \"a\"", "command='a'");
    member.write(".codex/config.toml", config + "\n[history]\npersistence = 'none'\n");
    let before = member.tree().delivered();
    team.write("mcp/mcp.yaml", servers(&["b", "d"])).remove("rules/a.md").push();
    member.pull();
    member.run(&["undo", "--yes"]).ok();
    crate::support::assert_same(&before, &member.tree().delivered(), "undone");
    member.run(&["uninstall", "--yes"]).ok();
    assert_eq!(
        member.read(".codex/config.toml"),
        "model = 'mine'\n\n[history]\npersistence = 'none'\n"
    );
}

#[test]
fn what_finder_leaves_keeps_no_folder() {
    let team =
        Team::with(&[("skills/a/SKILL.md", &skill("a", "Do.")), ("skills/a/refs/b.md", "B.\n")]);
    let member = team.member(&["claude"]).joined();
    sh(&member, "touch .claude/skills/a/.DS_Store .claude/skills/a/refs/Thumbs.db");
    team.remove("skills").push();
    member.pull();
    assert!(!member.has(".claude/skills/a"));
}

#[test]
#[cfg(target_os = "linux")]
fn odd_surroundings_get_an_error_that_names_them() {
    let team = Team::with(&[DENY, ("env/env.yaml", "variables: [{key: A, value: b}]\n")]);
    let mut odd = team.member(&["claude"]);
    odd.cwd.push(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&odd.cwd).unwrap();
    odd.join(&[]).exits(1).says("is not UTF-8");
    odd.run(&["init", &odd.remote, "--scope", "user"]).ok();
    for command in ["status", "plan", "doctor", "list", "tools", "import", "validate"] {
        odd.run(&[command, "--json"]).omits("panicked");
    }

    let member = odd.at("~/");
    for command in ["env export", "status", "plan --json"] {
        sh(&member, &format!(r#"! "$TEAMAI" {command} >/dev/full"#)).says("No space left");
    }
    fs::File::create(member.path(SETTINGS)).unwrap().set_len(300 << 20).unwrap();
    member.run(&["pull"]).exits(1).says("it is 300 MB, and the limit is 256 MB");
}

#[test]
fn a_tool_that_init_names_is_served_before_its_first_start() {
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    team.member(&[]).join(&[]).ok().omits("Already synced").says("No tool is installed");
    let member = team.member(&[]);
    member.join(&["--agent", "claude", "--dry-run"]).ok().says("would create ~/.claude");
    assert!(!member.has(".claude"));
    member.join(&["--agent", "claude"]).ok();
    assert!(member.has(".claude/rules/a.md"));
}
