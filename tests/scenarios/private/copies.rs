//! A secret is only where it is needed, and a write never widens who can read a file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Member, Output, Team};

/// Shaped like no known credential, so that masking cannot be what hides them.
const OLD: &str = "plum-orchard";
const NEW: &str = "quince-meadow";
const SERVERS: &str = "servers:
  - { name: far, transport: http, url: 'https://far.example/one', headers: { Authorization: 'Bearer ${TOKEN}' } }
";
const EXCLUDE: &str = "sharing: {gitExclude: {enabled: true}}\n";

fn team() -> Team {
    let team =
        Team::with(&[("env/secrets.yaml", "secrets: [{key: TOKEN}]\n"), ("mcp/mcp.yaml", SERVERS)]);
    team.settings(EXCLUDE).push();
    team
}

fn give(member: &Member, words: &str, value: &str) -> Output {
    member.finish(member.command(&Vec::from_iter(words.split(' '))), Some(value)).omits(value)
}

/// Each file below the home that has the value anywhere in its bytes.
fn holding(member: &Member, value: &str) -> Vec<String> {
    fn search(path: &Path, value: &[u8], found: &mut Vec<std::path::PathBuf>) {
        if path.is_symlink() {
        } else if path.is_dir() {
            path.read_dir().unwrap().for_each(|it| search(&it.unwrap().path(), value, found));
        } else if fs::read(path).unwrap().windows(value.len()).any(|it| it == value) {
            found.push(path.to_owned());
        }
    }
    let mut found = Vec::new();
    search(&member.home, value.as_bytes(), &mut found);
    let inside =
        found.iter().map(|it| it.strip_prefix(&member.home).unwrap().display().to_string());
    let mut inside = Vec::from_iter(inside);
    inside.sort();
    inside
}

#[track_caller]
fn assert_nowhere(member: &Member, value: &str) {
    assert_eq!(holding(member, value), [] as [&str; 0]);
}

/// The same, apart from the store.
fn copies(member: &Member, value: &str) -> Vec<String> {
    holding(member, value).into_iter().filter(|it| !it.starts_with(".teamai/secrets/")).collect()
}

/// A member with the value in the user scope and in a project.
fn delivered(team: &Team, set: &str) -> (Member, Member) {
    let home = team.member(&["claude", "codex", "cursor"]).with("SOURCE", OLD).joined();
    give(&home, set, OLD).ok();
    home.pull();
    let app = home.in_project("app").joined();
    assert!(home.read(".claude.json").contains(OLD) && app.read(".cursor/mcp.json").contains(OLD));
    (home, app)
}

fn edit(member: &Member, path: &str, old: &str, new: &str) {
    member.write(path, member.read(path).replace(old, new));
}

#[test]
fn a_forgotten_value_is_nowhere_and_no_undo_brings_it_back() {
    for (set, unset) in [
        ("env set TOKEN --stdin", &["env", "unset", "TOKEN"][..]),
        ("env set TOKEN --stdin --global", &["env", "unset", "TOKEN", "--global"]),
        ("env set TOKEN --from-env SOURCE", &["env", "unset", "TOKEN"]),
    ] {
        let team = team();
        let (home, app) = delivered(&team, set);
        // Earlier versions, a backup, an edited entry, and at last a team file that holds them all.
        team.write("mcp/mcp.yaml", SERVERS.replace("one", "two")).push();
        home.pull();
        edit(&home, ".claude.json", "/two", "/mine");
        home.run(&["apply", "--replace", "mcp.far", "--yes"]).ok().says("is saved as");
        edit(&home, ".cursor/mcp.json", "/two", "/mine");
        team.write("mcp/mcp.yaml", "servers: [").remove("env/secrets.yaml").push();
        home.run(&["pull"]).exits(1);
        assert!(copies(&home, OLD).iter().all(|it| !it.starts_with(".teamai")), "{set}");

        home.run(unset).ok().says("~/app/.cursor/mcp.json").omits(OLD);
        assert_nowhere(&home, OLD);
        assert!(home.read(".cursor/mcp.json").contains("/mine"));
        for scope in [&home, &app] {
            for _ in 0..4 {
                scope.run(&["undo", "--yes"]).omits("too old");
                assert_nowhere(&home, OLD);
            }
        }
    }
}

#[test]
fn a_new_value_takes_the_old_ones_place_everywhere() {
    let team = team();
    let (home, app) = delivered(&team, "env set TOKEN --stdin");
    team.write("mcp/mcp.yaml", SERVERS.replace("one", "two")).push();
    home.pull();
    edit(&home, ".cursor/mcp.json", "/two", "/mine");
    let before = copies(&home, OLD);
    give(&home, "env set TOKEN --stdin", NEW).ok();
    assert_nowhere(&home, OLD);
    assert_eq!(copies(&home, NEW), before);
    assert_eq!(home.changes(), ["keep mcp.far edited"]);

    home.run(&["undo", "--yes"]).ok().says("does not come back");
    assert!(!home.read(".claude.json").contains("/two"));
    assert_nowhere(&home, OLD);
    app.run(&["env", "set", "TOKEN", "--from-env", "ELSEWHERE"]).ok();
    assert_nowhere(&home, NEW);
}

#[test]
fn an_undo_gives_back_an_entry_whose_value_is_still_stored() {
    let team = team();
    let (home, _) = delivered(&team, "env set TOKEN --stdin");
    let before = home.read(".codex/config.toml");
    team.write("mcp/mcp.yaml", "servers: []\n").push();
    home.pull();
    assert!(!home.read(".codex/config.toml").contains(OLD) && !home.has(".codex/.gitignore"));
    home.run(&["undo", "--yes"]).ok();
    assert_eq!(home.read(".codex/config.toml"), before);
    assert_eq!((mode(&home, ".codex/config.toml"), home.has(".codex/.gitignore")), (0o600, true));
}

#[test]
fn the_members_own_copy_stays_and_a_lost_ledger_hides_none_of_teamais() {
    let team = team();
    let (home, _) = delivered(&team, "env set TOKEN --stdin");
    home.append(".codex/config.toml", &format!("[mcp_servers.mine]\nurl = 'https://{OLD}'\n"));
    fs::remove_file(home.path(".teamai/ledger.db")).unwrap();
    home.run(&["env", "unset", "TOKEN"]).ok();
    assert_eq!(holding(&home, OLD), [".codex/config.toml"]);
    assert_eq!(home.read(".codex/config.toml").matches(OLD).count(), 1);
}

#[test]
fn a_config_that_cannot_be_read_is_named_and_cleaned_by_a_later_pull() {
    let team = team();
    let (home, _) = delivered(&team, "env set TOKEN --stdin");
    let text = home.read(".cursor/mcp.json");
    home.append(".cursor/mcp.json", "}");
    home.run(&["env", "unset", "TOKEN"]).exits(1).says(".cursor/mcp.json").says("still in");
    home.write(".cursor/mcp.json", text);
    home.pull();
    assert_nowhere(&home, OLD);
}

#[test]
fn an_uninstall_leaves_only_the_store_which_unset_then_empties() {
    let team = team();
    let (home, app) = delivered(&team, "env set TOKEN --stdin");
    edit(&app, ".cursor/mcp.json", "/one", "/mine");
    for scope in [&app, &home] {
        scope.run(&["uninstall", "--force"]).ok();
    }
    assert_eq!(copies(&home, OLD), [] as [&str; 0]);
    assert!(app.read(".cursor/mcp.json").contains("/mine") && !home.has(".gitignore"));
    home.run(&["env", "unset", "TOKEN"]).ok();
    assert_nowhere(&home, OLD);
}

#[test]
fn a_replaced_model_key_is_nowhere() {
    let team = Team::with(&[]);
    let home = team.member(&["claude", "codex", "opencode"]).joined();
    let add = "models add own --base-url https://llm.example --protocol anthropic,openai-responses --model m --api-key-stdin";
    give(&home, add, OLD).ok();
    home.run(&["models", "switch", "own"]).ok();
    edit(&home, ".claude/settings.json", "llm.example", "mine.example");
    home.run(&["models", "switch", "own", "--force"]).ok().says("is saved as");
    edit(&home, ".claude/settings.json", "llm.example", "mine.example");
    give(&home, "models configure own --api-key-stdin", NEW).ok();
    assert_nowhere(&home, OLD);
    home.run(&["undo", "--yes"]).ok();
    assert_nowhere(&home, OLD);
    home.run(&["models", "restore", "--force"]).ok();
    home.run(&["models", "remove", "own"]).ok();
    assert_nowhere(&home, NEW);
}

#[track_caller]
fn assert_git_takes_none(repo: &Member) {
    repo.git(&["init", "--quiet"]);
    let files = repo.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    for file in files.split_terminator('\0').filter(|it| !repo.path(it).is_symlink()) {
        let bytes = fs::read(repo.path(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(OLD), "git would take {file}");
    }
}

#[test]
fn git_cannot_take_a_value_from_a_folder_that_becomes_a_repo() {
    let team = team();
    team.settings("").push();
    let home = team.member(&["claude", "codex", "cursor"]).joined();
    home.write(".gitignore", "!*.json\n");
    give(&home, "env set TOKEN --stdin", OLD).ok();
    home.pull();
    let plain = home.at("~/plain").joined();
    assert!(plain.read(".cursor/mcp.json").contains(OLD) && plain.read(".mcp.json").contains(OLD));
    assert_git_takes_none(&plain);

    let dotfiles = home.in_project("dotfiles");
    fs::rename(home.path(".codex"), dotfiles.path("codex")).unwrap();
    home.link(".codex", "~/dotfiles/codex");
    assert_git_takes_none(&dotfiles);
    assert_git_takes_none(&home);
    for scope in [&home, &plain] {
        scope.pull();
        assert_git_takes_none(scope);
    }
    home.run(&["uninstall", "--force"]).ok();
    assert_eq!(home.read(".gitignore"), "!*.json\n");
}

#[test]
fn git_cannot_take_a_held_entry_when_the_team_stops_excluding() {
    let team = team();
    let (home, app) = delivered(&team, "env set TOKEN --stdin");
    assert_eq!(app.git(&["status", "--short"]), "");
    team.settings("").write("mcp/mcp.yaml", "servers: [").push();
    app.run(&["pull"]).exits(1);
    assert_git_takes_none(&app);

    // The member carries the file itself into a repo, and the next pull follows.
    let dotfiles = home.in_project("dotfiles");
    fs::rename(home.path(".cursor/mcp.json"), dotfiles.path("mcp.json")).unwrap();
    home.link(".cursor/mcp.json", "~/dotfiles/mcp.json");
    home.run(&["pull"]).exits(1);
    assert_git_takes_none(&dotfiles);
}

#[test]
fn a_file_that_cannot_be_kept_from_git_gets_a_reference() {
    let team = team();
    let home = team.member(&["claude", "cursor"]).joined();
    home.write("ignore", "");
    home.link(".gitignore", "ignore");
    home.write(".cursor/mcp.json", "{}\n");
    home.git(&["init", "--quiet", "--bare", ".cfg"]);
    home.git(&["--git-dir=.cfg", "--work-tree=.", "add", ".cursor/mcp.json"]);
    give(&home, "env set TOKEN --stdin", OLD).ok();
    home.pull().says("refers to TOKEN by name");
    assert_eq!(copies(&home, OLD), [] as [&str; 0]);
}

#[test]
fn a_kill_at_any_write_leaves_git_nothing_to_take() {
    let team = team();
    for write in 1.. {
        let home = team.member(&["cursor"]).joined();
        give(&home, "env set TOKEN --stdin", OLD).ok();
        let code = home.with("TEAMAI_FAULT", format!("kill:{write}")).run(&["pull"]).code;
        assert_git_takes_none(&home);
        home.run(&["env", "unset", "TOKEN"]).ok();
        assert_nowhere(&home, OLD);
        if code == 0 {
            return assert!(write > 4);
        }
    }
}

fn mode(member: &Member, path: &str) -> u32 {
    member.path(path).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_file_that_an_undo_brings_back_is_as_closed_as_it_was() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let home = team.member(&["claude"]).joined();
    fs::set_permissions(home.path(".claude/rules/a.md"), PermissionsExt::from_mode(0o600)).unwrap();
    team.remove("rules/a.md").push();
    home.pull();
    home.run(&["undo", "--yes"]).ok();
    assert_eq!(mode(&home, ".claude/rules/a.md"), 0o600);
}

#[test]
#[cfg(target_os = "linux")]
fn acls_and_attributes_outlast_every_kind_of_write() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    use crate::support::model::{Model, call};
    const ACL: &str = "system.posix_acl_access";
    // As `setfacl -m u:4242:rw` makes it of the mode 0600.
    let entries = [(1, 6, !0), (2, 6, 4242), (4, 0, !0), (0x10, 6, !0), (0x20, 0, !0)];
    let entry = |(tag, rights, id): (u8, u8, u32)| [[tag, 0, rights, 0], id.to_le_bytes()].concat();
    let acl = [vec![2, 0, 0, 0], entries.map(entry).concat()].concat();

    let server = |name| format!("servers: [{{name: {name}, transport: stdio, command: 'true'}}]\n");
    let team = Team::with(&[
        ("mcp/mcp.yaml", &server("a")),
        ("rules/a.md", "A.\n"),
        ("rules/b.md", "B.\n"),
    ]);
    let home = team.member(&["claude"]).joined();
    home.write("work/notes.txt", "Before");
    let files = [
        ".claude.json",
        ".claude/rules/a.md",
        ".teamai/config.yaml",
        "work/notes.txt",
        ".claude/rules/b.md",
    ];
    // A file system that lacks them still has modes to keep.
    let set =
        |path, name, value: &[u8]| _ = setxattr(home.path(path), name, value, XattrFlags::empty());
    for file in &files[..4] {
        set(*file, "user.origin", b"mine");
        set(*file, ACL, &acl);
    }
    set(".claude/rules", "system.posix_acl_default", &acl);
    let access = || {
        files.map(|file| {
            let get = |name| {
                let mut value = [0; 256];
                getxattr(home.path(file), name, &mut value[..])
                    .ok()
                    .map(|size| value[..size].to_vec())
            };
            (file, mode(&home, file), get(ACL), get("user.origin"))
        })
    };
    let (before, texts) = (access(), files.map(|file| home.read(file)));

    team.write("mcp/mcp.yaml", server("b")).write("rules/a.md", "2\n").write("rules/b.md", "2\n");
    team.push();
    home.run(&["recall", "enable"]).ok();
    home.pull();
    let write = call("Write", serde_json::json!({"file_path": "notes.txt", "content": "After"}));
    let agent = Model::new([write]).serve(&home.at("~/work"));
    agent.run(&["run", "--permission-mode", "allow", "Write"]).ok();
    assert!(files.iter().zip(texts).all(|(file, text)| home.read(file) != text));
    assert_eq!(access(), before);
    home.run(&["undo", "--yes"]).ok();
    assert_eq!(access(), before);
}
