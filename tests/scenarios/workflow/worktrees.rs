//! `workspace: new`.

use super::{last_run, resume, scene, start, states};

#[test]
fn each_step_gets_a_branch_that_grows_from_its_needs_and_the_checkout_is_untouched() {
    let (_team, member) = scene(
        r#"
steps:
  - { id: a, workspace: new, command: echo a > a }
  - { id: b, needs: [], workspace: new, command: echo b >> README.md }
  - { id: both, needs: [a, b], workspace: new, command: cat a README.md > both }
  - { id: idle, needs: [], workspace: new, command: "true" }"#,
    );
    let member = member.in_project("app");
    member.append("README.md", "Uncommitted.\n");
    member.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    member.program("chmod").args(["+x", ".git/hooks/pre-commit"]).status().unwrap();
    start(&member, &[]).ok().says("on the branch teamai/r");
    let run = last_run(&member);
    assert_eq!(member.git(&["show", &format!("teamai/{run}/both:both")]), "a\nA project.\nb");
    assert_eq!(member.git(&["branch", "--list", "teamai/*"]).lines().count(), 3);
    assert_eq!(member.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(member.git(&["status", "--short"]), " M README.md");

    start(&member.at("~/plain"), &[]).exits(1).says("is no checkout");
}

#[test]
fn a_failed_step_keeps_its_work_and_a_conflict_names_the_step() {
    let (_team, member) = scene(
        r#"
steps:
  - { id: a, workspace: new, command: 'echo a >> README.md; test -e "$HOME/ready"' }
  - { id: b, needs: [], workspace: new, command: echo b >> README.md }
  - { id: both, needs: [a, b], workspace: new, command: "true" }"#,
    );
    let member = member.in_project("app");
    start(&member, &[]).exits(1);
    let readme = || member.git(&["show", &format!("teamai/{}/a:README.md", last_run(&member))]);
    assert_eq!(readme(), "A project.\na");
    let first = format!("teamai/{}/a", last_run(&member));
    member.git(&["switch", "--quiet", &first]);
    member.git(&["commit", "--quiet", "--allow-empty", "--message", "Mine"]);
    member.git(&["switch", "--quiet", "main"]);
    member.write("~/ready", "");
    resume(&member, &[]).exits(1).says("the work of `b` cannot be merged");
    assert_eq!(readme(), "A project.\na");
    assert_eq!(member.git(&["log", "-1", "--format=%s", &first]), "Mine");
    assert_eq!(member.git(&["show", &format!("{first}+2:README.md")]), readme());
    assert_eq!(states(&member), "a=succeeded b=succeeded both=merge_conflict");
    assert_eq!(member.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_pull_request_never_carries_the_members_unpushed_commits_or_secrets() {
    let (_team, member) =
        scene("steps: [{ id: fix, workspace: new, deliver: pr, command: echo x$DB_PASSWORD > x }]");
    member.git(&["init", "--quiet", "--bare", "app.git"]);
    let member = member.in_project("app");
    member.git(&["remote", "add", "origin", "../app.git"]);
    start(&member, &[]).exits(1).says("commits of yours that origin does not have");
    member.git(&["push", "--quiet", "origin", "main"]);
    resume(&member.with("DB_PASSWORD", "correct-horse-battery"), &[])
        .exits(1)
        .says("your secret DB_PASSWORD: x:1");
    assert!(!member.git(&["ls-remote", "origin"]).contains("teamai/"));
    resume(&member, &[])
        .exits(1)
        .says("is pushed, but teamai knows no forge")
        .says("merged into main");
    assert!(
        member.git(&["ls-remote", "origin"]).contains(&format!("teamai/{}/fix", last_run(&member)))
    );
}
