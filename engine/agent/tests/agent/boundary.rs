//! What the agent can neither change nor read: git's controls, logins and teamai's own state.
#![cfg(target_os = "linux")]

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::tools::{expect, project, results};
use crate::support::Member;
use crate::support::agent::{bash, inspect, read, write};

const SECRET: &str = "made-up-login";

/// Gives the member made-up logins, and names each file that holds one.
fn with_logins(member: &Member) -> (Member, Vec<&'static str>) {
    let mut files = vec![
        ".ssh/id_ed25519",
        ".gnupg/private-keys-v1.d/a.key",
        ".aws/credentials",
        ".config/gcloud/credentials.db",
        ".git-credentials",
        ".netrc",
        ".npmrc",
        ".cargo/credentials.toml",
        ".docker/config.json",
        ".kube/config",
        ".local/share/keyrings/login.keyring",
        ".mozilla/firefox/a/logins.json",
        ".config/google-chrome-beta/Default/Cookies",
        ".claude/.credentials.json",
        ".claude/settings.json",
        ".claude.json",
        ".claude.json.backup",
        ".codex/auth.json",
        ".cursor/mcp.json",
        ".teamai/ledger.db-old",
        ".teamai/applied/more.json",
        ".teamai/chat-history",
        ".teamai/projects/other/knowledge/a.md",
        // Moved by a variable.
        "xdg/gh/hosts.yml",
        "codex home/auth.json",
        "clusters/one",
        "clusters/two",
        // Behind a link.
        "dotfiles/pypirc",
        "dotfiles/azure/tokens.json",
        "dotfiles/id_rsa",
        // Written by teamai for another project.
        "blog/.cursor/mcp.json",
    ];
    files.iter().for_each(|path| member.write(&format!("~/{path}"), SECRET));
    member.write("~/.teamai/projects/other/anchor", member.path("~/blog").to_str().unwrap());
    member.link("~/.pypirc", "~/dotfiles/pypirc");
    member.link("~/.azure", "~/dotfiles/azure");
    member.link("~/.ssh/id_rsa", "~/dotfiles/id_rsa");
    let url = format!("[url \"https://ana:{SECRET}@git.invalid/\"]\n\tinsteadOf = work:\n");
    member.write("~/.gitconfig", url);
    files.extend([".pypirc", ".azure/tokens.json", ".gitconfig"]);
    let clusters = ["one", "two"].map(|it| member.path(&format!("~/clusters/{it}")));
    let member = member.with("KUBECONFIG", std::env::join_paths(clusters).unwrap());
    let member = member.with("XDG_CONFIG_HOME", member.path("~/xdg"));
    (member.with("CODEX_HOME", member.path("~/codex home")), files)
}

const OPEN: [&str; 6] = [
    "~/.teamai/docs/a.md",
    "~/.teamai/knowledge/a.md",
    "~/.teamai/team-scripts/a.sh",
    "~/.teamai/cache/skills/a/a.md",
    "~/.claude/skills/a/notes.txt",
    "~/.claude/CLAUDE.md",
];

#[cfg(target_os = "linux")]
#[test]
fn a_login_that_is_kept_in_memory_is_hidden_too() {
    let (_team, member) = project(&[]);
    let login = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    let call = read(login.path().to_str().unwrap());
    let member = member.with("KUBECONFIG", login.path());
    expect(&member, "danger-full-access", &[(call, "!no tool may read")]);
}

#[test]
fn no_file_tool_reads_or_writes_a_login_even_where_the_root_is_the_home() {
    let (_team, member) = project(&[]);
    let (member, files) = with_logins(&member);
    OPEN.iter().for_each(|path| member.write(path, "for all\n"));
    let home = member.at("~/");
    for mode in ["workspace-write", "danger-full-access"] {
        let reads: Vec<_> = files.iter().map(|path| (read(path), "!no tool may read")).collect();
        expect(&home, mode, &reads);
        let cat = |path| (inspect(&format!("cat '{path}'")), "!no tool may read");
        expect(&home, mode, &files.iter().map(cat).collect::<Vec<_>>());
        expect(
            &home,
            mode,
            &[
                (("Grep", json!({"pattern": SECRET})), "Nothing matches"),
                (read(".SSH/id_ed25519"), "!no tool may read"),
                (write(".ssh/authorized_keys", "x"), "!no tool may read or write"),
                (write(".pgpass", "x"), "!no tool may read or write"),
                (inspect("grep -r login"), "!Use Grep"),
                (inspect("git log -p"), "!Use Grep"),
            ],
        );
        expect(&home, mode, &OPEN.map(|path| (read(path), "for all")));
    }
    let wide = ["grep -r login ..", "git diff ../dotfiles ../blog"];
    expect(&member, "danger-full-access", &wide.map(|line| (inspect(line), "!Use Grep")));
}

#[test]
fn a_config_in_the_project_is_hidden_only_while_it_holds_a_secret() {
    let (_team, member) = project(&[]);
    let member = member.with("TICKETS_TOKEN", "made-up-7Hq2LmZx91");
    member.write(".mcp.json", "{}");
    member.write(".cursor/mcp.json", r#"{"a": "made-up-7Hq2LmZx91"}"#);
    expect(&member, "read-only", &[(read(".git/config"), "[core]"), (read(".mcp.json"), "{}")]);
    member.git(&["remote", "add", "origin", "https://ana:made-up-login@git.invalid/shop"]);
    let hidden = [".git/config", ".cursor/mcp.json"];
    expect(&member, "read-only", &hidden.map(|path| (read(path), "!may hold a login")));
    expect(&member, "read-only", &[(inspect("git log --format=%s"), "Start")]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_command_reads_a_login() {
    let (_team, member) = project(&[]);
    let (member, files) = with_logins(&member.sandboxed());
    OPEN.iter().for_each(|path| member.write(path, "for all\n"));
    let named: String = files.iter().map(|path| format!(" ~/'{path}'")).collect();
    // Into files, where nothing is masked.
    let all = [
        bash(&format!("cat {named} > seen; grep -rs '{SECRET}' ~ >> seen; :")),
        bash(&format!("cat {} > open", OPEN.join(" "))),
        bash("mv ~/.config ~/a; mv ~/dotfiles ~/b; mv ~/.claude ~/c; rm ~/.pypirc ~/.azure"),
        bash(&format!("grep -rs '{SECRET}' ~ >> seen; :")),
    ];
    for member in [member.clone(), member.at("~/")] {
        let said = results(&member, "allow", &all);
        assert_eq!(member.read("seen"), "", "{said:?}");
        assert_eq!(member.read("open"), "for all\n".repeat(OPEN.len()));
        assert!(files.iter().all(|path| member.read(&format!("~/{path}")).contains(SECRET)));
    }
}

/// A project with a nested repo, a submodule, and hooks and config in its own folders.
fn with_repos(member: &Member) {
    let library = member.in_project("library");
    member.in_project("shop/vendor/deep/inner").git(&["config", "core.hooksPath", "own-hooks"]);
    let add = ["-c", "protocol.file.allow=always", "submodule", "--quiet", "add"];
    member.git(&[&add[..], &[library.cwd.to_str().unwrap(), "module"]].concat());
    member.git(&["config", "core.hooksPath", "tools/husky/_"]);
    member.git(&["config", "include.path", "../shared.gitconfig"]);
    member.git(&["config", "--add", "include.path", "../later.gitconfig"]);
    member.write("shared.gitconfig", "");
    member.write("tools/husky/_/pre-commit", "");
    member.write("scripts/pre-push", "");
    member.link(".git/hooks/pre-push", "scripts/pre-push");
}

const CONTROLS: [&str; 11] = [
    ".git/hooks/pre-commit",
    ".teamai/agent.yaml",
    "vendor/deep/inner/.git/config",
    "vendor/deep/inner/.teamai/agent.yaml",
    "vendor/deep/inner/own-hooks/pre-commit",
    "module/.git",
    "tools/husky/pre-commit",
    "shared.gitconfig",
    "later.gitconfig",
    "scripts/pre-push",
    "new/.git/config",
];

#[test]
fn no_file_tool_writes_what_git_would_run() {
    let (_team, member) = project(&[]);
    with_repos(&member);
    expect(&member, "workspace-write", &CONTROLS.map(|path| (write(path, "x"), "!protected")));
    let work = ["tools/a", "scripts/a", "module/a", "vendor/deep/inner/a"];
    expect(&member, "workspace-write", &work.map(|path| (write(path, "x"), "Created")));
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_command_changes_what_git_would_run() {
    let (_team, member) = project(&[]);
    let member = member.sandboxed();
    with_repos(&member);
    let plant = |path| bash(&format!("mkdir -p $(dirname {path}); echo planted >> {path}"));
    expect(&member, "allow", &CONTROLS.map(|path| (plant(path), "!")));
    for path in CONTROLS {
        assert!(!member.has(path) || !member.read(path).contains("planted"), "{path}");
    }
    assert_eq!(member.read("new/.git.set-aside-1/config"), "planted\n");
    expect(&member, "allow", &[(bash("git init -q shut/in && chmod 111 shut"), "![undone")]);
    let moves = [".git", "vendor", "vendor/deep/inner", "module", "tools", "shared.gitconfig"];
    expect(&member, "allow", &moves.map(|path| (bash(&format!("mv {path} {path}.old")), "!busy")));
    expect(
        &member,
        "allow",
        &[
            (bash("rm -rf .git/objects"), "!Read-only"),
            (bash("ln .git/config twin"), "!exit code"),
            (bash("touch tools/a module/a vendor/deep/inner/a && git status --short"), "?? tools"),
        ],
    );
    assert!(!member.has(".teamai"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_git_folder_is_protected_wherever_it_is_and_before_it_exists() {
    let (_team, member) = project(&[]);
    let member = member.sandboxed();
    let plain = member.at("~/plain");
    expect(&plain, "allow", &[(bash("git init"), "!Read-only"), (bash("touch a"), "")]);
    assert!(!plain.has(".git"));

    member.git(&["worktree", "add", "--quiet", "../linked"]);
    let all =
        ["echo x > .git", "touch ../shop/.git/hooks/x", "touch ../shop/.git/worktrees/linked/x"];
    expect(&member.at("~/linked"), "allow", &all.map(|line| (bash(line), "!Read-only")));

    let apart = member.at("~/apart");
    apart.git(&["init", "--quiet", "--separate-git-dir", "store"]);
    expect(&apart, "allow", &[(bash("touch store/hooks/x"), "!Read-only")]);
    expect(&apart, "allow", &[(write("store/config", "x"), "!protected")]);

    std::fs::rename(member.path(".git"), member.path("kept")).unwrap();
    member.link(".git", "kept");
    let all = [(bash("touch kept/x"), "!Read-only"), (bash("rm .git; git init"), "![undone")];
    expect(&member, "allow", &all);
    assert_eq!(member.path(".git").read_link().unwrap(), member.path("kept"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_command_changes_modes_owners_times_or_attributes_outside() {
    let (_team, member) = project(&[]);
    member.write("~/private.txt", "mine\n");
    for file in ["~/private.txt", ".git/config"] {
        let changed =
            || member.path(file).metadata().map(|it| (it.ctime(), it.ctime_nsec())).unwrap();
        let before = changed();
        let attribute = r#"python3 -c 'import os, sys; os.setxattr(sys.argv[1], "user.a", b"x")'"#;
        let all = ["chmod 666", "chown $(id -u)", "touch -d 2001-01-01", attribute];
        let all = all.map(|start| (bash(&format!("{start} {file}")), "!Read-only"));
        expect(&member.sandboxed(), "allow", &all);
        assert_eq!(changed(), before);
    }
}

#[test]
fn hooks_that_the_member_moves_during_a_run_are_protected() {
    let (_team, member) = project(&[]);
    member.git(&["config", "include.path", "../more.gitconfig"]);
    expect(
        &member,
        "danger-full-access",
        &[
            (write("one/a", "x"), "Created"),
            (bash("git config --file more.gitconfig core.hooksPath one"), ""),
            (write("one/b", "x"), "!protected"),
            (bash("git config --global core.hooksPath two"), ""),
            (write("two/a", "x"), "!protected"),
        ],
    );
}

const TOKEN: &str = "9fKq2LmZx81Tq7";
const MASKED: &str = "[REDACTED:teamai]";

#[test]
fn a_file_of_credentials_is_masked_wherever_it_is_and_whichever_tool_finds_it() {
    let files = [
        ("target/my app/.env", "API_TOKEN="),
        ("config/secrets.yml", "api_token: "),
        (".npmrc", "_authToken="),
    ];
    for (path, start) in files {
        let (_team, member) = project(&[]);
        member.write(path, format!("{start}{TOKEN}\n"));
        let grep = ("Grep", json!({"pattern": "token", "-i": true}));
        for call in [read(path), grep, inspect("grep -ri token"), bash("grep -rih token .")] {
            expect(&member, "danger-full-access", &[(call, &format!("{start}{MASKED}"))]);
        }
    }
}

#[test]
fn source_code_that_is_named_like_a_file_of_credentials_masks_nothing() {
    let (_team, member) = project(&[]);
    let labels = "\"resetPassword\": \"Reset password\",\n\"weakPassword\": \"Use 8 letters\"\n";
    member.write("locales/en/auth.json", format!("{{\n{labels}}}\n"));
    member.write("k8s/secrets.yaml", "secretKey: database-connection-string\n");
    let page = "Reset password; Use 8 letters; database-connection-string";
    member.write("page.tsx", page);
    let all = [(bash("cat page.tsx"), page), (bash("cat locales/en/auth.json"), labels)];
    expect(&member, "danger-full-access", &all);
}

fn masks_what_a_command_stores(member: &Member, mode: &str) {
    member.write(".env", "PORT=3000\n");
    let store = |file, end| bash(&format!("echo API_TOKEN={TOKEN}{end} >> {file}; cat .e*"));
    let all = [(store(".env.local", "a"), MASKED), (store(".env", "b"), "PORT=3000")];
    let said = expect(member, mode, &all);
    assert!(!said.concat().contains(TOKEN), "{said:?}");
}

#[test]
fn a_secret_that_a_command_stores_is_masked_in_its_own_output() {
    let (_team, member) = project(&[]);
    masks_what_a_command_stores(&member, "danger-full-access");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_secret_that_a_sandboxed_command_stores_is_masked_too() {
    let (_team, member) = project(&[]);
    masks_what_a_command_stores(&member.sandboxed(), "allow");
}
