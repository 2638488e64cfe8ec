//! `workspace: { team }` with `deliver: pr`.

use serde_json::{Value, json};

use super::{done, last_run, resume, scene, start, states, workflow};
use crate::support::{Gitea, Member, Output, Team};

const RUNBOOK: &str = r#"
inputs: { from: string, topic: string }
steps:
  - id: offer
    workspace: { team: { branch: "runbooks/{{ inputs.topic }}" } }
    deliver: pr
    env: { SRC: "{{ inputs.from }}", TOPIC: "{{ inputs.topic }}" }
    command: mkdir -p docs && cp "$SRC" "docs/$TOPIC.md""#;

/// Runs whatever script it is given. On a bare remote it pushes and then fails, having no forge.
const ANYTHING: &str = r#"
inputs: { script: string, branch: string }
defaults: { inputs: { branch: b } }
steps:
  - id: edit
    workspace: { team: { branch: "{{ inputs.branch }}" } }
    deliver: pr
    env: { SCRIPT: "{{ inputs.script }}" }
    command: mkdir -p docs; eval "$SCRIPT""#;
const PUSHED: &str = "b is pushed, but teamai knows no forge";

fn offer(member: &Member, topic: &str, text: &str) -> Output {
    member.write("~/runbook.md", text);
    let inputs = json!({ "from": member.path("~/runbook.md"), "topic": topic });
    start(member, &["--driver", "local", "--inputs", &inputs.to_string()])
}

fn edit(member: &Member, script: &str) -> Output {
    start(member, &["--input", &format!("script={script}")])
}

fn remote(team: &Team, arguments: &[&str]) -> String {
    team.git(&[&["--git-dir", team.remote.to_str().unwrap()], arguments].concat())
}

fn on_gitea(gitea: &Gitea, team: &Team) -> (String, Member) {
    let owner = gitea.user("acme");
    gitea.api(&owner, "/user/repos", Some(json!({"name": "team", "private": true})));
    team.settings("provider: gitea\n").push();
    team.git(&["push", "--quiet", &gitea.git_url(&owner, "acme/team"), "main"]);
    let mut member = team.member(&[]);
    member.remote = format!("{}/acme/team.git", gitea.url);
    let helper = format!("!echo username=acme; echo password={owner}; :");
    member.write("~/.gitconfig", format!("[credential]\nhelper = \"{helper}\"\n"));
    (owner, member.joined())
}

#[test]
#[ignore = "needs tests/clients/install"]
fn the_four_outcomes_hold_against_gitea() {
    let (gitea, team) =
        (Gitea::start(), Team::with(&[("workflows/w.yaml", &workflow("w", RUNBOOK))]));
    let (owner, member) = on_gitea(&gitea, &team);
    let pulls =
        || gitea.api(&owner, "/repos/acme/team/pulls?state=all", None).as_array().unwrap().clone();
    let url = gitea.git_url(&owner, "acme/team");
    let refs = || team.git(&["ls-remote", "--heads", &url]);
    let prs = |output: Output| -> Value { done(&output.ok().omits(&owner))["prs"].clone() };

    let first = prs(offer(&member, "db", "One.\n"));
    assert_eq!(first, json!([pulls()[0]["html_url"]]));
    assert_eq!(
        [&pulls()[0]["title"], &pulls()[0]["head"]["ref"]],
        ["w: docs/db.md", "runbooks/db"]
    );
    assert!(pulls()[0]["body"].as_str().unwrap().contains("doc.db"));

    assert_eq!(prs(offer(&member, "db", "Two.\r\n")), first);
    team.git(&["fetch", "--quiet", &url, "runbooks/db"]);
    assert_eq!(team.git(&["cat-file", "-s", "FETCH_HEAD:docs/db.md"]), "6");
    assert_eq!(
        (pulls().len(), team.git(&["rev-list", "--count", "main..FETCH_HEAD"])),
        (1, "2".into())
    );

    gitea.squash(&owner, "acme/team", 1);
    let before = refs();
    assert_eq!(prs(offer(&member, "db", "Two.\r\n")), json!([]));

    offer(&member, "../x", "Three.\n").exits(1).says("`runbooks/../x` is not a name");
    assert_eq!((refs(), pulls().len()), (before, 1));

    // The merged branch is still there, and takes the next change to a new pull request.
    assert_ne!(prs(offer(&member, "db", "Three.\n")), first);
    assert_eq!(pulls().len(), 2);
}

#[test]
#[ignore = "needs tests/clients/install"]
fn a_worktrees_branch_becomes_a_pull_request_and_a_refused_token_loses_no_work() {
    let steps = "steps: [{ id: fix, workspace: new, deliver: pr, command: 'echo x > x; echo ran >> ~/log' }]";
    let (gitea, team) =
        (Gitea::start(), Team::with(&[("workflows/w.yaml", &workflow("w", steps))]));
    let (owner, member) = on_gitea(&gitea, &team);
    gitea.api(&owner, "/user/repos", Some(json!({"name": "app", "auto_init": true})));
    member.git(&["clone", "--quiet", &format!("{}/acme/app.git", gitea.url)]);
    let member = member.at("~/app");
    start(&member.with("TEAMAI_FORGE_TOKEN", "expired"), &[])
        .exits(1)
        .says("its pull request was not opened");
    resume(&member, &[]).ok().says("/acme/app/pulls/1");
    assert_eq!(gitea.api(&owner, "/repos/acme/app/pulls/1", None)["title"], "w: fix");
    assert_eq!(member.read("~/log"), "ran\n");
}

#[test]
fn an_impossible_branch_fails_before_any_clone_or_fetch() {
    let (team, member) = scene(RUNBOOK);
    std::fs::rename(&team.remote, team.root.join("away")).unwrap();
    for topic in ["../x", "a b", "", "x.lock", "a\nb"] {
        offer(&member, topic, "One.\n").exits(1).says("is not a name that git allows");
        assert_eq!(states(&member), "offer=invalid_branch");
        let work = member.path(&format!("~/.teamai/workflows/runs/{}/work", last_run(&member)));
        assert_eq!(work.read_dir().unwrap().count(), 0);
    }
    start(&member, &["--input", "from=x", "--input", "topic=../x", "--dry-run"]).exits(1);
    offer(&member, "fine", "One.\n").exits(1);
    assert_eq!(states(&member), "offer=remote_failed");
}

#[test]
fn changes_arrive_byte_for_byte_whatever_git_is_set_to_convert() {
    let (team, member) = scene(ANYTHING);
    team.write(".gitattributes", "* text=auto ident\n").write(".gitignore", "*.tmp\n");
    team.write("docs/same.md", "$Id$\n")
        .write("docs/gone.md", "x\n")
        .write("docs/file", "x\n")
        .push();
    member.write(
        "~/.gitconfig",
        "[core]\nautocrlf = true\n[user]\nname = Ana\nemail = ana@example.invalid\n",
    );
    let script = r#"printf 'a\r\nb\n\377' > 'docs/é x.bin'; git add -A; git commit -qm own
        rm docs/gone.md docs/file; mkdir docs/file; echo x > docs/file/run; chmod +x docs/file/run; touch x.tmp"#;
    edit(&member, script).exits(1).says(PUSHED);
    let changed = remote(
        &team,
        &["-c", "core.quotePath=false", "diff", "--no-renames", "--name-status", "main", "b"],
    );
    assert_eq!(changed, "D\tdocs/file\nA\tdocs/file/run\nD\tdocs/gone.md\nA\tdocs/é x.bin");
    assert_eq!(remote(&team, &["cat-file", "-s", "b:docs/é x.bin"]), "6");
    assert!(remote(&team, &["ls-tree", "b", "docs/file/run"]).starts_with("100755"));
    assert_eq!(remote(&team, &["log", "--format=%s by %an", "main..b"]), "w: edit by Ana");
}

#[test]
fn what_members_could_not_pull_is_not_pushed() {
    let (team, member) = scene(ANYTHING);
    let token = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    let member = member.with("DB_PASSWORD", "correct-horse-battery");
    member.write("~/leak", format!("Use {token}\n"));
    for (script, fault) in [
        ("echo x >> teamai.yaml", "changed teamai.yaml, outside the resource folders"),
        (
            "mkdir -p .github/workflows; touch .github/workflows/x.yml docs/a.md",
            "outside the resource",
        ),
        ("ln -s ../teamai.yaml docs/a.md", "docs/a.md is a symlink"),
        ("git init -q docs/sub; touch docs/sub/x", "docs/sub is a git repo"),
        ("mkdir hooks; echo 'hooks: [' > hooks/hooks.yaml", "members could not pull it"),
        ("echo 'steps: []' > workflows/w.yaml", "members could not pull it"),
        ("cp ~/leak docs/a.md", "looks like a credential: docs/a.md:1"),
        ("echo \"one\ntwo $DB_PASSWORD\" > docs/a.md", "your secret DB_PASSWORD: docs/a.md:2"),
        ("rm -rf .git", "cannot be read"),
    ] {
        edit(&member, script).exits(1).says(fault).says("Its clone is in").omits(&token);
        assert_eq!(states(&member), "edit=push_failed");
    }
    for branch in ["branch=main", "branch=teamai-reports", "branch=teamai-learnings/x"] {
        start(&member, &["--input", "script=touch ~/ran", "--input", branch]).exits(1);
        assert_eq!(states(&member), "edit=workspace_base");
    }
    edit(&member, "echo x > docs/a.md; rm docs/a.md").ok().says("nothing differs from main");
    start(&member, &["--input", "script=touch ~/ran", "--input", "branch=refs/heads/main"])
        .exits(1);
    assert!(!member.has("~/ran") && remote(&team, &["branch", "--list", "b"]).is_empty());
}

#[test]
fn the_clone_has_the_branch_with_main_merged_in() {
    let (team, member) = scene(ANYTHING);
    edit(&member, "echo one > docs/a.md").exits(1).says(PUSHED);
    team.write("docs/b.md", "main\n").push();
    let tip = remote(&team, &["rev-parse", "b"]);
    edit(&member, "echo one > docs/a.md").exits(1).says(PUSHED);
    assert_eq!(remote(&team, &["rev-parse", "b"]), tip);
    edit(&member, "cat docs/b.md >> docs/a.md").exits(1).says(PUSHED);
    assert_eq!(remote(&team, &["show", "b:docs/a.md"]), "one\nmain");

    // Squashed, and then edited: the old branch is no conflict.
    team.write("docs/a.md", "one\nmain\n").push();
    team.write("docs/a.md", "rewritten\n").push();
    edit(&member, "echo more >> docs/a.md").exits(1).says(PUSHED);
    assert_eq!(remote(&team, &["show", "b:docs/a.md"]), "rewritten\nmore");

    team.write("docs/a.md", "rewritten\nother\n").push();
    edit(&member, "true").exits(1).says("both changed docs/a.md");
    assert_eq!(states(&member), "edit=merge_conflict");
}

#[test]
fn a_refused_push_keeps_the_work_and_the_members_own_ignores_do_not_count() {
    let (team, member) = scene(ANYTHING);
    member.write("~/.config/git/ignore", "env/\n");
    team.write("../team.git/hooks/pre-receive", "#!/bin/sh\nrm \"$0\"; exit 1\n");
    team.executable("../team.git/hooks/pre-receive");
    edit(&member, "mkdir env; echo 'variables: []' > env/env.yaml; echo ran >> ~/log").exits(1);
    assert_eq!(states(&member), "edit=remote_failed");
    resume(&member, &[]).exits(1).says(PUSHED);
    assert_eq!(remote(&team, &["diff", "--name-only", "main", "b"]), "env/env.yaml");
    assert_eq!(member.read("~/log"), "ran\n");
    edit(&member, "rm -r env").ok().says("so b is left as it was");
}

#[test]
fn a_teammates_commit_that_arrives_meanwhile_stays() {
    let (team, member) = scene(ANYTHING);
    team.write("docs/theirs.md", "Theirs.\n").git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "Theirs"]);
    let member = member.with("THEIRS", &team.work).with("REMOTE", &team.remote);
    edit(&member, r#"git -C "$THEIRS" push -q "$REMOTE" HEAD:refs/heads/b; echo x > docs/mine.md"#)
        .exits(1)
        .says("it changed while the step ran");
    assert_eq!(remote(&team, &["rev-parse", "b"]), team.git(&["rev-parse", "HEAD"]));
    resume(&member, &[]).exits(1).says(PUSHED);
    assert_eq!(
        remote(&team, &["diff", "--name-only", "main", "b"]),
        "docs/mine.md\ndocs/theirs.md"
    );
}

#[test]
fn in_single_repo_mode_the_step_runs_in_the_teams_folder() {
    let team = Team::empty();
    team.write("src/main.c", "int main;\n")
        .write(".teamai/teamai.yaml", "team: app\nrepo: acme/app\nmode: self\n");
    team.write(".teamai/workflows/w.yaml", workflow("w", ANYTHING)).push();
    let member = team.member(&[]);
    member.git(&["clone", "--quiet", &member.remote, "app"]);
    let member = member.at("~/app");
    member.run(&["init", "."]).ok();
    edit(&member, "mkdir ../docs; touch ../docs/a.md")
        .exits(1)
        .says("docs/a.md, outside the resource");
    edit(&member, "echo x > docs/a.md").exits(1).says(PUSHED);
    assert_eq!(
        remote(&team, &["show", "--name-only", "--format=%s", "b"]),
        "w: docs/a.md\n\n.teamai/docs/a.md"
    );
}
