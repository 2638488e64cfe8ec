//! A file that the team denies is not shown by git, a search or a command.

use serde_json::json;

use super::tools::{expect, project, results};
use crate::support::agent::{POLICY, bash, inspect};
use crate::support::{Member, Team};

const RULES: &str = "deny: ['Read(./secrets.yml)', 'Read(/keys/**)', 'Read(~/notes/*.txt)']\n\
    ask: ['Read(/draft.md)']\n";

fn commit(member: &Member, files: &[(&str, &str)]) {
    files.iter().for_each(|(path, text)| member.write(path, text));
    member.git(&["add", "--all"]);
    member.git(&["commit", "--quiet", "--message", "Change"]);
}

/// Each version of a denied file has the word `hidden`.
fn scene() -> (Team, Member) {
    let (team, member) = project(&[(POLICY, RULES)]);
    commit(&member, &[("old name", "hidden first\n"), ("keys/a b", "hidden key\n"), ("empty", "")]);
    member.git(&["mv", "old name", "secrets.yml"]);
    commit(&member, &[("api/secrets.yml", "hidden nested\n"), ("draft.md", "hidden draft\n")]);
    commit(&member, &[("secrets.yml", "hidden second\n"), ("app.py", "shown one\n")]);
    member.write("secrets.yml", "hidden stashed\n");
    member.git(&["stash", "--quiet"]);
    member.write("secrets.yml", "hidden staged\n");
    member.git(&["add", "secrets.yml"]);
    member.write("secrets.yml", "hidden unstaged\n");
    member.write("app.py", "shown two\n");
    (team, member)
}

#[test]
fn git_shows_no_version_of_it_with_any_option() {
    let (_team, member) = scene();
    let blob = member.git(&["rev-parse", "HEAD:secrets.yml"]);
    let tree = member.git(&["rev-parse", "HEAD:keys"]);
    member.write(".gitattributes", "* diff\n");
    let before = member.tree().0.into_iter().filter(|(path, _)| path.starts_with(&member.cwd));
    let before = Vec::from_iter(before);
    let commands = [
        "git show",
        "git log -p",
        "git log --all --reflog -p -m --text --binary --full-diff --word-diff -C -C -- app.py",
        "git log --all -p --word-diff=porcelain",
        "git diff",
        "git diff --cached",
        "git diff HEAD~3 -R",
        "git show stash@{0}",
        "git log --oneline -Ssecond",
        &format!("git show {}", blob.trim()),
        &format!("git diff HEAD:api {}", tree.trim()),
    ];
    let calls = Vec::from_iter(commands.iter().map(|command| inspect(command)));
    for mode in ["read-only", "danger-full-access"] {
        let shown = results(&member, mode, &calls);
        assert!(shown.iter().all(|text| !text.contains("hidden")), "{mode}: {shown:#?}");
        assert!(
            shown[1].contains("+shown one") && shown[1].contains("keep this file from you"),
            "{shown:#?}"
        );
        assert!(shown[4].contains("+shown two") && shown[8] == "[no output]", "{shown:#?}");
    }
    expect(
        &member,
        "read-only",
        &[(("GitStatus", json!({})), " M app.py"), (inspect("git branch"), "* main")],
    );
    let after = member.tree().0.into_iter().filter(|(path, _)| path.starts_with(&member.cwd));
    assert!(before == Vec::from_iter(after));
}

#[test]
fn nor_in_a_linked_worktree_or_a_subfolder() {
    let (_team, member) = scene();
    member.git(&["worktree", "add", "--quiet", "../other"]);
    for place in [member.at("../other"), member.at("api")] {
        let shown = expect(&place, "read-only", &[(inspect("git log -p"), "+shown one")]);
        assert!(!shown[0].contains("hidden"), "{shown:?}");
    }
}

#[test]
#[ignore = "needs tests/clients/install"]
#[cfg(target_os = "linux")]
fn the_sandbox_hides_it_from_every_command() {
    let (_team, member) = scene();
    member.write("~/notes/a.txt", "hidden note\n");
    member.write("~/notes/b.md", "shown note\n");
    member.link("door", "secrets.yml");
    let shown = expect(
        &member.sandboxed(),
        "allow",
        &[
            (
                bash("f=secrets; cat $f.yml api/$f.yml $(echo door) k*/* d*.md app.py; true"),
                "shown two",
            ),
            (bash("grep -r . . --exclude-dir=.git; cat ~/note?/*"), "shown note"),
            (
                bash(
                    "d=api; mv $d moved; f=secrets; cp $f.yml copy; ln $f.yml twin; cat copy twin moved/*; true",
                ),
                "busy",
            ),
            (bash("git diff"), "+shown two"),
        ],
    );
    assert!(shown.iter().all(|text| !text.contains("hidden ")), "{shown:#?}");
    assert_eq!(member.read("secrets.yml"), "hidden unstaged\n");
}

#[test]
fn a_path_starts_at_the_project_also_in_a_checkout_inside_it() {
    let team = Team::with(&[(POLICY, "deny: ['Read(/app/keys/**)']\n")]);
    let app = team.member(&["claude"]).in_project("area").joined().at("app");
    app.git(&["init", "--quiet"]);
    app.write("keys/a", "hidden key\n");
    app.write("a", "shown key\n");
    let search = json!({"pattern": "key", "output_mode": "content"});
    let calls = [("Read", json!({"file_path": "keys/a"})), ("Grep", search)];
    let shown = results(&app, "read-only", &calls).concat();
    assert!(!shown.contains("hidden") && shown.contains("shown key"), "{shown}");
}
