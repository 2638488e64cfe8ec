//! A fork's pull request reads with the job's login only what the base takes.

use serde_json::json;

use super::library;
use crate::remotes::{LOGIN, SSH, over_ssh, serve};
use crate::support::{Member, Team, skill};

/// A job of GitHub Actions for a pull request from this repo. Its git has every login.
fn job(team: &Team, from: &str) -> Member {
    team.git(&["config", "remote.origin.url", team.remote.to_str().unwrap()]);
    team.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    let mut job = over_ssh(team, &format!("touch ~/used-ssh\n{SSH}"));
    job.write("~/.gitconfig", format!("[http]\nextraHeader = Authorization: {LOGIN}\n"));
    job.write("~/.netrc", "default login ana password open-sesame\n");
    let side = |name| json!({"repo": {"full_name": name}});
    let event =
        json!({"pull_request": {"number": 1, "head": side(from), "base": side("acme/team")}});
    job.write("~/event.json", event.to_string());
    job.cwd = team.work.clone();
    let job = job.with("GITHUB_ACTIONS", "true").with("GITHUB_BASE_REF", "main");
    job.with("GITHUB_EVENT_PATH", job.path("~/event.json"))
}

fn beside(repo: &Team) -> String {
    format!("../../{}/team.git", repo.root.file_name().unwrap().display())
}

fn take(team: &Team, sources: serde_json::Value) {
    team.settings(&format!("sources: {sources}\n"));
}

const PLAN: &[&str] = &["plan", "--base", "origin/main", "--format", "json"];

#[test]
fn a_fork_cannot_name_a_private_repo() {
    let (private, team) = (library("hidden"), Team::with(&[]));
    let (fork, own) = (job(&team, "stranger/team"), job(&team, "acme/team"));
    let path = private.remote.display().to_string();
    let addresses =
        [beside(&private), format!("file://{path}"), serve(&private, Some(LOGIN)), path];
    for repo in addresses {
        take(&team, json!([{"name": "lib", "repo": repo}]));
        fork.run(PLAN).exits(1).says("a fork's pull request").omits("hidden");
        own.run(PLAN).ok().says("skill.hidden");
    }

    // A stranger would ask over https. The proxy is the test's own, and refuses that.
    let proxy = serve(&private, Some(LOGIN)).replace("/team.git", "");
    take(
        &team,
        json!([{"name": "lib", "repo": format!("git@localhost:{}", private.remote.display())}]),
    );
    fork.with("https_proxy", proxy).run(PLAN).exits(1).omits("hidden");
    assert!(!fork.has("~/used-ssh"));
    own.run(PLAN).ok().says("skill.hidden");

    let public = library("open");
    take(&team, json!([{"name": "lib", "repo": serve(&public, None)}]));
    fork.run(PLAN).ok().says("skill.open");
}

#[test]
fn a_fork_gets_no_more_of_a_private_source_than_the_base_takes() {
    let (private, public, team) = (library("lint"), library("open"), Team::with(&[]));
    private.write("hidden/SKILL.md", skill("hidden", "Not taken.")).push();
    let (repo, open) = (serve(&private, Some(LOGIN)), serve(&public, None));
    let known = json!({"name": "lib", "repo": repo, "skills": ["lint"]});
    let head = || private.git(&["rev-parse", "HEAD"]);
    let pin = |commit: &str| {
        let pins = json!({"lib": {"repo": repo, "commit": commit}, "other": {"repo": open, "commit": commit}});
        team.write("teamai.lock", json!({"version": 1, "sources": pins}).to_string());
    };
    take(&team, json!([known]));
    pin(&head());
    team.push();
    let fork = job(&team, "stranger/team");

    private.write("lint/SKILL.md", skill("lint", "A newer text.")).push();
    pin(&head());
    fork.run(PLAN).ok().says("A newer text.");
    take(&team, json!([{"name": "lib", "repo": repo}]));
    fork.run(PLAN).exits(1).omits("hidden");
    // A public address with the private repo's commit.
    take(&team, json!([known, {"name": "other", "repo": open}]));
    fork.run(PLAN).exits(1).omits("hidden");
}

#[test]
fn a_forks_submodule_is_read_only_where_the_base_has_it() {
    let (known, private, team) = (library("lint"), library("hidden"), Team::with(&[]));
    private.write("hidden/SKILL.md", "---\nname: Hidden_Name\n---\n").push();
    let record = |repo: &Team| {
        let url = beside(repo);
        team.write(
            ".gitmodules",
            format!("[submodule \"x\"]\npath = skills/vendor\nurl = {url}\n"),
        );
        std::fs::create_dir_all(team.work.join("skills/vendor")).unwrap();
        let link = format!("160000,{},skills/vendor", repo.git(&["rev-parse", "HEAD"]));
        team.git(&["update-index", "--add", "--cacheinfo", &link]);
    };
    team.settings("submodules: true\n");
    record(&known);
    team.push();
    let (fork, own) = (job(&team, "stranger/team"), job(&team, "acme/team"));
    fork.run(&["validate"]).ok().omits("cannot fetch");

    team.git(&["checkout", "--quiet", "-b", "topic"]);
    record(&private);
    team.git(&["commit", "--quiet", "--all", "--message", "From a fork"]);
    for command in [PLAN, &["validate"], &["review", "--branch", "topic"]] {
        fork.run(command).says("a fork's pull request").omits("hidden");
        own.run(command).says("hidden");
    }
}
