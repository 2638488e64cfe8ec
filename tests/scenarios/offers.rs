//! The branch of an offer, on plain git remotes. `forges/` has its pull request.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command, Stdio};

use crate::support::{Member, Output, Team, eventually};

const MANIFEST: &str = "manifest/projects.yaml";
const PROJECTS: &str = "version: 1\nprojects:\n  - id: atlas\n    description: Maps\n    resources: {skills: [atlas]}\n  - id: zephyr\n    resources: {skills: [zephyr]}\n";

/// A command that pushes a branch, and exits 1 since no pull request can be opened.
#[track_caller]
pub(crate) fn propose(member: &Member, line: &str) -> Output {
    member.run(&Vec::from_iter(line.split(' '))).exits(1).says("Pushed").says("Open one from")
}

/// The remote's branches for review, which are then at `origin/` in the team's checkout.
pub(crate) fn branches(team: &Team) -> Vec<String> {
    let all = "+refs/heads/*:refs/remotes/origin/*";
    team.git(&["fetch", "--quiet", "--prune", team.remote.to_str().unwrap(), all]);
    let format = "--format=%(refname:lstrip=3)";
    let listed = team.git(&["for-each-ref", format, "refs/remotes/origin/teamai/push"]);
    listed.lines().map(str::to_owned).collect()
}

fn tip(team: &Team) -> String {
    team.git(&["rev-parse", &format!("origin/{}", branches(team).pop().unwrap())])
}

pub(crate) fn on_branch(team: &Team, path: &str) -> String {
    team.git(&["show", &format!("{}:{path}", tip(team))])
}

/// Squashes the newest branch into `main`, and leaves it on the remote.
pub(crate) fn merge(team: &Team) {
    team.git(&["merge", "--quiet", "--squash", &tip(team)]);
    team.push();
}

/// Adds a reviewer's commit to the newest branch.
fn review(team: &Team, edit: impl FnOnce(&Team)) {
    let branch = branches(team).pop().unwrap();
    team.git(&["checkout", "--quiet", &tip(team)]);
    edit(team);
    team.git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "Review"]);
    team.git(&["push", "--quiet", team.remote.to_str().unwrap(), &format!("HEAD:{branch}")]);
    team.git(&["checkout", "--quiet", "main"]);
}

fn scene() -> (Team, Member) {
    let team = Team::with(&[(MANIFEST, PROJECTS)]);
    let member = team.member(&[]).joined();
    (team, member)
}

#[test]
fn an_update_adds_a_commit_with_the_default_branch_and_the_reviewers_work() {
    let (team, member) = scene();
    member.run(&["projects", "update", "atlas", "-d", "Maps"]).ok().says("Nothing to propose");
    let token = format!("ghp_{}new", "a1B2c3D4e5".repeat(3));
    member.run(&["projects", "update", "atlas", "-d", &token]).exits(2).omits("a1B2c3D4e5");
    propose(&member, "projects update atlas -d Charts").says("into main");
    let [branch] = &branches(&team)[..] else { panic!("not one branch") };
    let stamp = branch.strip_prefix("teamai/push/ana/").unwrap();
    assert_eq!(stamp.replace(|c: char| c.is_ascii_digit(), "0"), "00000000-000000");

    let reviewed = on_branch(&team, MANIFEST).replace("version: 1", "version: 1 # checked") + "\n";
    review(&team, |team| _ = team.write(MANIFEST, reviewed).write("rules/theirs.md", "R.\n"));
    let before = tip(&team);
    team.write(MANIFEST, PROJECTS.replace("[zephyr]", "[wind]"))
        .write("rules/new.md", "N.\n")
        .push();
    member.run(&["projects", "update", "atlas", "-d", "Charts"]).ok().says("Already proposed");
    assert_eq!(tip(&team), before);

    for word in ["Globes", "Worlds"] {
        propose(&member, &format!("projects update atlas -d {word}")).says("rule.theirs");
        let text = on_branch(&team, MANIFEST);
        assert!([word, "# checked", "[wind]"].iter().all(|part| text.contains(part)), "{text}");
    }
    assert_eq!(branches(&team).len(), 1);
    for earlier in [&before, "main"] {
        team.git(&["merge-base", "--is-ancestor", earlier, &tip(&team)]);
    }

    let reviewed = on_branch(&team, MANIFEST).replace("Worlds", "Planets") + "\n";
    review(&team, |team| _ = team.write(MANIFEST, reviewed));
    member.run(&["projects", "update", "atlas", "-d", "Moons"]).exits(2).says("conflicts");
    assert!(on_branch(&team, MANIFEST).contains("Planets"));
    // Squashed with the reviewer's wording, it is still known to be merged.
    merge(&team);
    propose(&member, "projects update atlas -d Moons");
    assert_eq!(branches(&team).len(), 2);
}

#[test]
fn a_rejected_or_unanswered_push_can_be_run_again() {
    let (team, member) = scene();
    let add = ["projects", "add", "bolt", "--namespaces", "bolt"];
    let hook = team.remote.join("hooks/pre-receive");
    let answer = |script: &str| {
        fs::write(&hook, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    };
    answer("echo closed today; exit 1");
    member.run(&add).exits(1).says("closed today").says("nothing is lost");
    // The branch arrives, and git reports a failure all the same.
    answer(
        "read old new ref; to=$(pwd); cp -R \"$GIT_QUARANTINE_PATH\"/* objects/\n\
         env -i PATH=\"$PATH\" git -C \"$to\" update-ref \"$ref\" \"$new\"; exit 1",
    );
    member.run(&add).exits(1).says("nothing is lost");
    let arrived = tip(&team);
    fs::remove_file(&hook).unwrap();

    let away = team.root.join("away");
    fs::rename(&team.remote, &away).unwrap();
    member.run(&add).exits(1).says("cannot fetch");
    member.run(&[&add[..], &["--dry-run"]].concat()).ok().says("Dry run");
    fs::rename(&away, &team.remote).unwrap();
    member.run(&add).ok().says("Already proposed");
    assert_eq!((branches(&team).len(), tip(&team)), (1, arrived));
}

#[test]
fn a_single_repo_offer_goes_to_the_origin_and_leaves_the_checkout_alone() {
    let team = Team::empty();
    team.write("rules/style.md", "The product's.\n").write(".teamai/rules/style.md", "Style.\n");
    team.write(".teamai/teamai.yaml", "team: app\nrepo: acme/app\nmode: self\n").push();
    let member = team.member(&["claude"]);
    member.git(&["clone", "--quiet", &member.remote, "app"]);
    let member = member.at("~/app");
    member.run(&["init", "."]).ok();
    member.git(&["checkout", "--quiet", "-b", "feature"]);
    member.write("staged.txt", "Mine.\n");
    member.git(&["add", "staged.txt"]);
    let checkout = || {
        let asked = [&["for-each-ref"][..], &["ls-files", "--stage"], &["diff"], &["branch"]];
        asked.map(|arguments| member.git(arguments))
    };
    let before = checkout();

    propose(&member, "remove rules style --force").says("- .teamai/rules/style.md");
    let changed = team.git(&["diff", "--name-status", "--no-renames", "main", &tip(&team)]);
    assert_eq!(changed, "A\t.teamai/rules/.removed\nD\t.teamai/rules/style.md");
    assert_eq!(checkout(), before);
    member.run(&["members"]).ok().says("ana");

    let alone = team.member(&["claude"]).in_project("alone");
    alone.write("~/.gitconfig", "[user]\nname = Ana\nemail = ana@example.invalid\n");
    alone.run(&["init", "."]).ok();
    alone.run(&["roles", "add", "a", "--namespaces", "a"]).exits(1).says("no origin");
}

#[test]
fn a_named_branch_is_added_to_and_two_open_offers_keep_their_own_files() {
    let team = Team::with(&[("rules/a.md", "A.\n"), ("rules/b.md", "B.\n")]);
    let member = team.member(&["claude"]).joined();
    member.append("~/.claude/rules/a.md", "More.\n");
    for branch in ["main", "teamai-reports", "a..b"] {
        member.run(&["push", "--all", "--branch", branch]).exits(2).says(branch);
    }
    let theirs = "teamai/push/by-hand";
    team.git(&[
        "push",
        "--quiet",
        team.remote.to_str().unwrap(),
        &format!("main:refs/heads/{theirs}"),
    ]);
    review(&team, |team| _ = team.write("rules/theirs.md", "Theirs.\n"));
    propose(&member, &format!("push --all --branch {theirs}"));
    assert_eq!(on_branch(&team, "rules/theirs.md"), "Theirs.");

    member.append("~/.claude/rules/b.md", "More.\n");
    propose(&member, "push rule.b --all");
    member.run(&["push", "--all"]).ok().says("Already proposed");
    member.append("~/.claude/rules/a.md", "Again.\n");
    propose(&member, "push --all");
    let changed =
        |branch: &String| team.git(&["diff", "--name-only", "main", &format!("origin/{branch}")]);
    let changed: Vec<String> = branches(&team).iter().map(changed).collect();
    assert_eq!(changed, ["rules/b.md", "rules/a.md\nrules/theirs.md"]);
    assert!(on_branch(&team, "rules/a.md").ends_with("Again."));
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs OpenSSH's server"]
fn openssh_carries_a_fetch_and_a_push() {
    let team = Team::with(&[("rules/style.md", "Style.\n")]);
    let mut member = team.member(&["claude"]);
    let root = team.root.display();
    for key in ["host", "member"] {
        let mut keygen = member.program("ssh-keygen");
        keygen.args(["-q", "-t", "ed25519", "-N", "", "-f", &format!("{root}/{key}")]);
        member.finish(keygen, None).ok();
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let host_key = fs::read_to_string(team.root.join("host.pub")).unwrap();
    fs::write(team.root.join("known"), format!("[127.0.0.1]:{port} {host_key}")).unwrap();
    let config = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/member.pub\n\
         AuthenticationMethods publickey\nStrictModes no\nPidFile none\nPermitUserRC no\n\
         DisableForwarding yes\nSetEnv HOME={root}\n"
    );
    fs::write(team.root.join("sshd_config"), config).unwrap();
    // As root, sshd insists on this folder, which its service would create.
    if team.root.metadata().unwrap().uid() == 0 {
        fs::create_dir_all("/run/sshd").unwrap();
    }
    let mut sshd = Command::new("/usr/sbin/sshd");
    sshd.env_clear().args(["-D", "-e", "-f", &format!("{root}/sshd_config")]).stdin(Stdio::null());
    let _server = Server(sshd.spawn().unwrap());
    eventually("sshd's start", || TcpStream::connect(("127.0.0.1", port)).is_ok());

    member.remote = format!("ssh://127.0.0.1:{port}{}", team.remote.display());
    let ssh = format!(
        "ssh -F /dev/null -i {root}/member -o IdentitiesOnly=yes -o UserKnownHostsFile={root}/known"
    );
    let member = member.with("GIT_SSH_COMMAND", ssh).joined();
    assert!(member.has("~/.claude/rules/style.md"));
    propose(&member, "remove rules style --force");
    assert_eq!(on_branch(&team, "rules/.removed"), "style");
}
