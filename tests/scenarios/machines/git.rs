//! Git as members have it set up.

use std::fs;

use super::sh;
use crate::contribute::published;
use crate::push::{branches, push};
use crate::remotes::{LOGIN, serve};
use crate::support::{Member, Team, skill};

const RULE: &str = ".claude/rules/style.md";
const KEYS: &str = "for key in host ana; do ssh-keygen -q -t ed25519 -N '' -f ~/$key; done";
const LFS: &str = "[filter \"lfs\"]\nclean = git-lfs clean -- %f\nsmudge = git-lfs smudge -- %f\nprocess = git-lfs filter-process\nrequired = true\n";

fn team() -> Team {
    Team::with(&[("rules/style.md", "One.\n"), ("rules/old.md", "Old.\n")])
}

/// In the project `~/work/app`, after `setup` has run there.
fn member(team: &Team, setup: &str) -> Member {
    let member = team.member(&["claude"]).in_project("work/app");
    sh(&member, &format!("global() {{ git config --global \"$@\"; }}\n{setup}"));
    member
}

/// An executable file, as a line of shell.
fn script(path: &str, body: &str) -> String {
    format!(
        "mkdir -p \"$(dirname {path})\"; cat > {path} <<'END'\n#!/bin/sh\n{body}\nEND\nchmod +x {path}\n"
    )
}

/// Every command that uses git. Returns the pushed commit as git stores it.
fn journey(team: &Team, member: &Member) -> String {
    let vendor = Team::with(&[("skills/lint/SKILL.md", &skill("lint", "Lint."))]);
    member.join(&[]).ok().omits("not on the team's roster");
    team.write("rules/style.md", "Two.\n").push();
    member.pull().omits("Cannot fetch");
    assert_eq!(member.read(RULE), "Two.\n");
    member.write(RULE, "Three.\n");
    push(member, &[]).says("Pushed");
    let [branch] = &branches(team)[..] else { panic!("no branch") };
    member.run(&["review", "--branch", branch.trim_start_matches("refs/heads/")]).ok();
    member.run(&["members"]).ok().says("ana");
    member.run(&["remove", "rules", "old", "--force"]).says("Pushed");
    if member.remote.starts_with('/') {
        member
            .run(&["source", "add", vendor.remote.to_str().unwrap(), "--name", "vendor", "--yes"])
            .says("Pushed");
    }
    member.write("~/note.md", "# Retry uploads\n");
    member.run(&["contribute", "--file", member.path("~/note.md").to_str().unwrap()]).ok();
    assert_eq!(published(team).len(), 1);
    team.git(&["-C", team.remote.to_str().unwrap(), "cat-file", "commit", branch])
}

#[test]
fn the_journey_under_strict_settings_two_identities_signing_and_hooks() {
    let hook = |name, body| script(&format!("~/hooks/{name}"), body);
    let setups = [
        (
            "global safe.bareRepository explicit; global push.recurseSubmodules only; global push.default nothing
             global fetch.prune true; global transfer.fsckObjects true; global core.autocrlf true; global color.ui always
             global init.defaultObjectFormat sha256; global user.useConfigOnly true; git config user.email app@example.com".to_owned(),
            &["author ana <app@example.com>"][..],
        ),
        (
            format!(
                "{KEYS}; global user.email home@example.com; global includeIf.gitdir:~/work/.path ~/work.ini
                 printf '[user]\nemail=work@example.com\nsigningKey=~/ana\n[gpg]\nformat=ssh\n[commit]\ngpgSign\n' > ~/work.ini"
            ),
            &["<work@example.com>", "BEGIN SSH SIGNATURE"],
        ),
        (
            hook("pre-push", r#"cd "$(git rev-parse --show-toplevel)" && git diff --quiet --cached "$(git write-tree)" && echo >> ~/pushes"#)
                + &hook("pre-commit", "test -f rules/style.md && ! git diff --cached --quiet")
                + &hook("commit-msg", r#"printf '\nChange-Id: I1\n' >> "$1""#)
                + &hook("reference-transaction", "[ \"${PWD##*/}\" = team.git ] || git rev-parse --show-toplevel")
                + &script(".git/hooks/pre-push", "exit 1")
                + "global core.hooksPath '~/hooks'",
            &["Change-Id: I1"],
        ),
    ];
    for (setup, marks) in setups {
        let team = team();
        let member = member(&team, &setup);
        let commit = journey(&team, &member);
        assert!(marks.iter().all(|mark| commit.contains(mark)), "{setup}\n{commit}");
        assert_eq!(member.has("~/pushes"), setup.contains("hooksPath"));
    }
}

#[test]
fn an_address_may_name_its_user_whose_helper_is_the_projects() {
    let team = team();
    let helper =
        |password| format!("'!f() {{ grep -q username=ana && echo password={password}; }}; f'");
    let setup = format!(
        "global credential.helper {}; git config credential.helper ''; git config --add credential.helper {}",
        helper("wrong"),
        helper("open-sesame")
    );
    let mut member = member(&team, &setup);
    member.remote = serve(&team, Some(LOGIN)).replace("://", "://ana@");
    journey(&team, &member);
}

#[test]
fn a_failure_names_its_cause_and_loses_nothing() {
    let remote_hook = |team: &Team| {
        script(
            &format!("'{}/hooks/pre-receive'", team.remote.display()),
            "echo closed today >&2; exit 1",
        )
    };
    let own_hook = |name: &str| {
        script(&format!("~/hooks/{name}"), "echo no ticket; exit 1")
            + "global core.hooksPath '~/hooks'"
    };
    type Setup<'a> = &'a dyn Fn(&Team) -> String;
    let cases: [(Setup<'_>, &[&str]); 4] = [
        (
            &|_| own_hook("pre-push"),
            &["your pre-push hook refused it", "no ticket", "TEAMAI_NO_VERIFY"],
        ),
        (&|_| own_hook("commit-msg"), &["your commit hook refused it", "no ticket"]),
        (&|_| "global commit.gpgSign true; global gpg.program false".into(), &["commit.gpgsign"]),
        (&remote_hook, &["closed today", "The remote has a rule"]),
    ];
    for (setup, words) in cases {
        let team = team();
        let member = member(&team, "").joined();
        sh(&member, &format!("global() {{ git config --global \"$@\"; }}\n{}", setup(&team)));
        member.write(RULE, "Mine.\n");
        words
            .iter()
            .fold(push(&member, &[]).exits(1).omits("network"), |said, word| said.says(word));
        assert!(branches(&team).is_empty());
        if words[0].contains("hook refused") {
            push(&member.with("TEAMAI_NO_VERIFY", "1"), &[]).says("Pushed");
        }
    }

    let team = team();
    let mut member = member(
        &team,
        "git init -q --object-format=sha256 ~/long; cd ~/long; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m Start",
    );
    member.remote = member.path("~/long").to_str().unwrap().to_owned();
    member.join(&[]).exits(1).says("SHA-256").omits("network");
}

#[test]
fn a_push_that_sent_nothing_keeps_the_queue() {
    let team = team();
    let git = sh(&team.member(&[]), "command -v git").stdout;
    let silent = script("~/bin/git", &format!("[ \"$1\" = push ] || exec {} \"$@\"", git.trim()));
    let member = member(&team, &silent).joined();
    member.write("note.md", "# Retry uploads\n");
    member
        .with_first_on_path(&member.path("~/bin"))
        .run(&["contribute", "--file", "note.md"])
        .omits("Published");
    member.pull();
    assert_eq!(published(&team).len(), 1);
}

#[test]
#[ignore = "needs sshd and gpg"]
fn the_journey_over_an_ssh_alias_of_the_projects_with_a_gpg_key() {
    let team = team();
    let setup = format!(
        r#"{KEYS}; mkdir -p /run/sshd 2>/dev/null || true
        printf 'HostKey "%s/host"\nAuthorizedKeysFile "%s/ana.pub"\nStrictModes no\nPermitUserRC no\n' ~ ~ > ~/sshd.conf
        echo "github.com $(cat ~/host.pub)" > ~/known
        printf 'Host github.com-work\nHostName github.com\nProxyCommand /usr/sbin/sshd -i -f "%s/sshd.conf"\nIdentityFile "%s/ana"\nUserKnownHostsFile "%s/known"\n' ~ ~ ~ > ~/ssh.conf
        gpg -q --batch --passphrase '' --quick-generate-key ana@example.com ed25519
        global includeIf.gitdir:~/work/.path ~/work.ini
        printf '[core]\nsshCommand=ssh -F ~/ssh.conf\n[user]\nsigningKey=ana@example.com\n[commit]\ngpgSign\n' > ~/work.ini"#
    );
    let mut member = member(&team, &setup);
    member.remote = format!("github.com-work:{}", team.remote.display());
    member.join(&[]).ok();
    member.write(RULE, "Mine.\n");
    // With no token, it calls no API.
    let said = push(&member, &[]);
    sh(&member, "gpgconf --kill all");
    said.says("open it at https://github.com").omits("https://github.com-work");
    let commit =
        team.git(&["-C", team.remote.to_str().unwrap(), "cat-file", "commit", &branches(&team)[0]]);
    assert!(commit.contains("BEGIN PGP SIGNATURE"));
}

#[test]
#[ignore = "needs git-lfs"]
fn files_in_lfs_go_both_ways() {
    const DATA: &str = ".claude/skills/a/data.csv";
    let team = Team::empty();
    let lead = team.member(&[]).with("REMOTE", &team.remote);
    lead.write("~/.gitconfig", format!("{LFS}[user]\nname = Lead\nemail = lead@example.com\n"));
    lead.write("teamai.yaml", "team: acme\nrepo: acme/team\n");
    lead.write("skills/a/SKILL.md", skill("a", "Do."));
    lead.write("skills/a/data.csv", "a,b\n");
    lead.write("rules/style.md", "One.\n");
    let publish = "git add .gitattributes teamai.yaml skills rules; git commit -qm Change; git push -q origin main";
    sh(
        &lead,
        &format!(
            r#"git init -qb main; git remote add origin "file://$REMOTE"; git lfs install --local >/dev/null; git lfs track '*.csv'; {publish}"#
        ),
    );

    // Without git-lfs the skill waits, and the rest arrives.
    let member = member(
        &team,
        &script("~/bin/git-lfs", "echo \"git: 'lfs' is not a git command\" >&2; exit 1"),
    );
    let bare = member.with_first_on_path(&member.path("~/bin"));
    bare.join(&[]).exits(1).says("git-lfs is not installed");
    assert!(member.has(RULE) && !member.has(".claude/skills/a"));
    bare.run(&["doctor"]).exits(1);
    member.pull();
    assert_eq!(member.read(DATA), "a,b\n");

    member.write(DATA, format!("token,ghp_{}\n", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF2hJ4"));
    push(&member, &[]).exits(2).says("data.csv");
    assert_eq!(fs::read_dir(team.remote.join("lfs/objects")).unwrap().count(), 1);
    member.write(DATA, "a,b\n1,2\n");
    push(&member, &[]).says("Pushed");
    let branch = &branches(&team)[0];
    let merged = sh(
        &lead,
        &format!(
            "git pull -q origin {branch}; git show HEAD:skills/a/data.csv; cat skills/a/data.csv; git push -q origin main"
        ),
    );
    merged.says("oid sha256:").says("1,2");
    member.pull();
    assert_eq!(member.changes(), [""; 0]);

    // A CI checkout has only the pointers, and the reviewer must see the text.
    sh(&lead, r#"GIT_LFS_SKIP_SMUDGE=1 git clone -q "file://$REMOTE" ci; cd ci; "$TEAMAI" plan --base HEAD~ --head HEAD -v"#).says("+1,2");
}
