//! The workspace tools, and the table of modes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::agent::{
    Call, POLICY, UNSANDBOXED, assert_results, bash, inspect, read, write,
};
use crate::support::model::{Model, calls};
use crate::support::{Member, Report, Team};

pub(crate) fn project(files: &[(&str, &str)]) -> (Team, Member) {
    crate::support::agent::project(files, &Model::new([]))
}

pub(crate) fn attempt(member: &Member, mode: &str, all: &[Call]) -> (Report, Model) {
    let model = Model::new([calls(all)]);
    let options = json!({"mode": mode, "budget": {"max_tool_calls": 99}});
    (model.serve(member).agent("Work", options), model)
}

/// What the model is told of each call. An error starts with `!`.
pub(crate) fn results(member: &Member, mode: &str, all: &[Call]) -> Vec<String> {
    let (output, model) = attempt(member, mode, all);
    output.ok();
    model.results()
}

/// Makes the calls in one run. Each result must hold its text, and be an error if that starts with `!`.
#[track_caller]
pub(crate) fn expect(member: &Member, mode: &str, cases: &[(Call, &str)]) -> Vec<String> {
    let all: Vec<Call> = cases.iter().map(|(call, _)| call.clone()).collect();
    let results = results(member, mode, &all);
    assert_results(mode, cases, &results);
    results
}

fn edit(path: &str, old: &str, new: &str) -> Call {
    ("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

fn edit_at(path: &str, line: u32, shown: &str, old: &str, new: &str) -> Call {
    let hash = hash(shown);
    ("EditAt", json!({"file_path": path, "line": line, "hash": hash, "old": old, "new": new}))
}

fn hash(line: &str) -> String {
    hex::encode(&<sha2::Sha256 as sha2::Digest>::digest(line)[..3])
}

const MODES: [&str; 5] = ["read-only", "workspace-write", "prompt", "allow", "danger-full-access"];

#[test]
fn every_mode_reads() {
    let (_team, member) = project(&[]);
    member.write("new.txt", "");
    for mode in MODES {
        expect(
            &member,
            mode,
            &[
                (read("README.md"), "1\tA project."),
                (("Glob", json!({"pattern": "*.md"})), "README.md"),
                (("Grep", json!({"pattern": "proj.ct"})), "README.md:1:A project."),
                (("GitStatus", json!({})), "?? new.txt"),
                (inspect("git log --format=%s"), "Start"),
            ],
        );
    }
}

/// `cells` has `yes`, `no` or `ask` for each mode. Each call would put "after" in `a.txt`.
fn row(all: &[Call], cells: [&str; 5]) {
    let (_team, member) = project(&[UNSANDBOXED]);
    for (mode, cell) in MODES.into_iter().zip(cells) {
        for call in all {
            member.write("a.txt", "before\n");
            let (output, model) = attempt(&member, mode, std::slice::from_ref(call));
            let output = output.ends(if cell == "ask" { "pending_approval" } else { "completed" });
            let text = if cell == "yes" { "after\n" } else { "before\n" };
            assert_eq!(member.read("a.txt"), text, "{mode} {call:?} {:?}", model.results());
            match cell {
                "no" => assert!(model.results()[0].contains("not allowed in the mode")),
                "ask" => _ = output.says(if call.0 == "Bash" { "echo after" } else { "+after" }),
                _ => {}
            }
        }
    }
}

#[test]
fn the_mode_decides_on_changes_to_files() {
    let all = [
        write("a.txt", "after\n"),
        edit("a.txt", "before", "after"),
        edit_at("a.txt", 1, "before", "before", "after"),
    ];
    row(&all, ["no", "yes", "ask", "yes", "yes"]);
}

#[test]
fn the_mode_decides_on_bash() {
    row(&[bash("echo after > a.txt")], ["no", "no", "ask", "yes", "yes"]);
}

#[test]
fn only_full_access_leaves_the_root() {
    let (_team, member) = project(&[]);
    member.write("~/other/notes.txt", "private\n");
    member.link("door", "~/other");
    member.link("dangling", "~/other/made.txt");
    let reads = [
        read("../other/notes.txt"),
        read("~/other/notes.txt"),
        read("missing/../../other/notes.txt"),
        read("door/notes.txt"),
        ("Glob", json!({"pattern": "*", "path": "door"})),
        ("Grep", json!({"pattern": "private", "path": "../other"})),
        inspect("cat door/notes.txt"),
        inspect("grep -cf../other/notes.txt door/notes.txt"),
    ];
    let writes =
        [write("dangling", "x"), write("door/new/a", "x"), edit("door/notes.txt", "private", "x")];
    for mode in MODES {
        let wanted = if mode == "danger-full-access" { "" } else { "!outside the root" };
        let all = reads.iter().chain(writes.iter().filter(|_| mode != "read-only"));
        expect(&member, mode, &all.map(|call| (call.clone(), wanted)).collect::<Vec<_>>());
        assert_eq!(member.has("~/other/made.txt"), wanted.is_empty());
    }
    expect(&member, "read-only", &[(("Grep", json!({"pattern": "x"})), "Nothing matches")]);
}

#[test]
fn git_and_teamai_are_protected_in_every_mode() {
    let (_team, member) = project(&[]);
    member.link("alias", ".git");
    member.link("loop", "loop");
    let paths = [
        ".git/config",
        "deep/.GIT/hooks/x",
        "alias/config",
        ".TeamAI/agent.yaml",
        "~/.teamai/agent.yaml",
    ];
    for mode in ["allow", "danger-full-access"] {
        expect(&member, mode, &paths.map(|path| (write(path, "x"), "!protected")));
        expect(
            &member,
            mode,
            &[(write("loop", "x"), "!links"), (write(".gitignore", ""), ".gitignore")],
        );
    }
    member.write("~/.teamai/secrets/kept.txt", "needle\n");
    expect(
        &member.at("~/"),
        "danger-full-access",
        &[
            (read(".teamai/secrets/kept.txt"), "!teamai's private files"),
            (("Glob", json!({"pattern": "*", "path": ".teamai/runs"})), "!teamai's private files"),
            (("Grep", json!({"pattern": "needle"})), "Nothing matches"),
            (inspect("cat .teamai/secrets/kept.txt"), "!teamai's private files"),
            (inspect("grep -r needle"), "!Use Grep"),
        ],
    );
}

#[test]
fn reading_is_paged_capped_and_never_hangs() {
    let (_team, member) = project(&[UNSANDBOXED]);
    member.write("three.txt", "\u{feff}one\r\ntwo\r\nthree");
    member.write("long.txt", "é".repeat(300_000) + "\nnext\n");
    member.write("image.png", b"\x89PNG\0\0");
    member.write("wide.txt", b"\xff\xfea\0");
    assert!(member.program("mkfifo").arg("pipe").status().unwrap().success());
    let anchor = format!("1#{}|one\n", hash("one"));
    let results = expect(
        &member,
        "danger-full-access",
        &[
            (("Read", json!({"file_path": "three.txt", "offset": 2, "limit": 1})), "two"),
            (("Read", json!({"file_path": "three.txt", "anchors": true})), &anchor),
            (("Read", json!({"file_path": "three.txt", "offset": 9})), "ends at line 3"),
            (("Read", json!({"file_path": "long.txt", "offset": 2})), "2\tnext"),
            (read("long.txt"), "[truncated at 200 KB: go on with offset 2]"),
            (read("image.png"), "!binary"),
            (read("wide.txt"), "!UTF-16"),
            (read("pipe"), "!not a regular file"),
            (write("pipe", "x"), "!not a regular file"),
            (read("/dev/zero"), "!not a regular file"),
            (read("."), "!folder"),
            (("Grep", json!({"pattern": "PNG"})), "Nothing matches"),
        ],
    );
    assert_eq!(results[0], "2\ttwo\n");
    assert!(results[4].len() < 200_100);
    let results =
        expect(&member, "allow", &[(bash("seq 200000; echo failed >&2"), "[truncated: ")]);
    assert!(results[0].len() < 200_100 && results[0].ends_with("200000\nfailed\n"));
}

#[test]
fn edits_are_exact_and_keep_endings_bom_and_mode() {
    let (_team, member) = project(&[]);
    member.write("a.sh", "\u{feff}one\r\ntwo\r\nthree aaa\nfour");
    member.write("b.txt", "\u{feff}old\r\n");
    member.write("latin.txt", b"caf\xe9\n");
    fs::set_permissions(member.path("a.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    let anchor = format!("1#{}", hash("ONE"));
    expect(
        &member,
        "workspace-write",
        &[
            (edit("a.sh", "aa", "b"), "!more than once"),
            (edit("a.sh", "five", "b"), "!is not in the file"),
            (edit("a.sh", "", "b"), "!empty"),
            (edit("a.sh", "two\nthree", "2\n2.5\n3"), "Changed a.sh"),
            (edit_at("a.sh", 1, "one", "one", "ONE"), &anchor),
            (edit_at("a.sh", 1, "one", "ONE", "stale"), "!no longer has that hash"),
            (edit_at("a.sh", 1, "ONE", "other", "x"), "!is not in that line"),
            (edit_at("a.sh", 9, "ONE", "ONE", "x"), "!no line 9"),
            (edit("latin.txt", "caf", "x"), "!UTF-8"),
            (edit("none.txt", "a", "b"), "!does not exist"),
            (write("b.txt", "new\ntext\n"), "Changed"),
            (write("deep/er/c.txt", "c\n"), "Created"),
            (write("big.txt", &"x".repeat(200_001)), "!over 200 KB"),
        ],
    );
    assert_eq!(member.read("a.sh"), "\u{feff}ONE\r\n2\r\n2.5\r\n3 aaa\nfour");
    assert_eq!(member.path("a.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(member.read("b.txt"), "\u{feff}new\r\ntext\r\n");
    assert_eq!(member.read("deep/er/c.txt"), "c\n");
}

#[test]
fn searches_skip_what_git_ignores_and_what_rules_cover() {
    let rules = "deny: ['Read(./.env)', 'Edit(./src/**)']\nask: ['Read(./private/**)']\n";
    let (_team, member) = project(&[(POLICY, rules)]);
    member.write(".gitignore", "build/\n");
    for path in [".env", "private/a.rs", "build/a.rs", "src/a.rs", ".github/b.yml"] {
        member.write(path, "above\nNeedle\nbelow\n");
    }
    let all = [
        ("Glob", json!({"pattern": "**/*.rs"})),
        ("Grep", json!({"pattern": "needle", "-i": true, "output_mode": "files_with_matches"})),
        ("Grep", json!({"pattern": "^N", "glob": "*.rs", "-C": 1})),
        ("Grep", json!({"pattern": "e", "path": "src/a.rs", "output_mode": "count"})),
    ];
    assert_eq!(
        results(&member, "read-only", &all),
        [
            "src/a.rs\n",
            ".github/b.yml\nsrc/a.rs\n",
            "src/a.rs-1-above\nsrc/a.rs:2:Needle\nsrc/a.rs-3-below\n",
            "src/a.rs:3\n",
        ]
    );
    expect(
        &member,
        "allow",
        &[
            (inspect("cat .env"), "!deny"),
            (inspect("wc .env"), "!a rule of the team"),
            (inspect("git show HEAD:.env"), "!deny"),
            (inspect("grep -rn Needle ."), "!Use Grep"),
            (edit_at("src/a.rs", 1, "above", "above", "x"), "!deny"),
            (("Grep", json!({"pattern": "("})), "!no regular expression"),
        ],
    );
}

#[test]
fn inspect_refuses_what_does_more_than_read() {
    let (_team, member) = project(&[]);
    let refused = [
        "rm README.md",
        "./ls",
        "ls | wc",
        "ls; ls",
        "ls\nls",
        "ls > a",
        "cat $(ls)",
        "cat \"`ls`\"",
        "cat $HOME",
        "cat 'open",
        "ls ..",
        "grep --file=../shop/.. README.md",
        "grep -nR a",
        "grep --deref a",
        "tail -qf README.md",
        "wc --files0=README.md",
        "find . -delete",
        "find . -exec ls {} +",
        "find . -fprint a",
        "find -L .",
        "rg --pre=cat a",
        "rg -iz a",
        "git commit",
        "git -c core.pager=cat log",
        "git -p log",
        "git diff --output=a",
        "git log --outp a",
        "git diff --ext-diff",
        "git show --textc",
        "git grep -nOcat a",
        "git grep --open a",
        "git status -sv",
        "git branch new",
        "git branch -v new",
        "git branch -aD main",
        "git branch --del main",
        "git branch --format --list new",
    ];
    expect(&member, "read-only", &refused.map(|line| (inspect(line), "!Inspect refuses")));
    expect(
        &member,
        "read-only",
        &[
            (inspect("pwd"), "shop"),
            (inspect("grep -cE \"(x|project).$\" README.md"), "1"),
            (inspect("grep -c '/api/;$x' README.md"), "!exit code 1"),
            (inspect(r"find . \( -name '*.md' \)"), "./README.md"),
            (inspect("git branch -av --contains HEAD"), "Start"),
            (inspect("git --no-pager show --text HEAD:README.md"), "A project."),
            (inspect("git grep -n project"), "README.md:1"),
        ],
    );
}

#[test]
fn inspect_runs_nothing_that_the_config_of_git_names() {
    let (_team, member) = project(&[]);
    for key in ["core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv"] {
        member.git(&["config", key, "touch ran; cat"]);
    }
    member.write(".gitattributes", "* diff=own\n");
    member.append("README.md", "More.\n");
    // No sandbox is there to stop the write.
    expect(
        &member,
        "danger-full-access",
        &[
            (("GitStatus", json!({})), "M README.md"),
            (inspect("git diff"), "+More."),
            (inspect("git log -p"), "+A project."),
            (inspect("git show"), "+A project."),
        ],
    );
    assert!(!member.has("ran"));
}
