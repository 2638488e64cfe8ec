//! `plan --comment` on mocks of GitHub and GitLab and on a real Gitea, and the CI files.

#[allow(dead_code, reason = "the forge crate's own tests use the rest")]
#[path = "../../engine/forge/src/tests/mock.rs"]
mod mock;
mod opening;
#[path = "../../engine/forge/src/tests/pulls.rs"]
mod pulls;

use std::path::Path;

use serde_json::{Value, json};

use self::mock::{Api, Mock, TOKEN};
use crate::support::{Gitea, Member, Output, Team};

const MARKER: &str = "<!-- teamai:plan:v1 -->";

/// A checkout whose last commit adds a rule to `origin/main`, and a CI job's home.
fn pull_request() -> (Team, Member) {
    let team = Team::with(&[("rules/old.md", "Old.\n")]);
    team.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    team.write("rules/first.md", "First.\n").push();
    let mut job = team.member(&[]).with("CI", "true");
    job.cwd = team.work.clone();
    (team, job)
}

fn with(job: &Member, variables: &[(&str, &str)]) -> Member {
    variables.iter().fold(job.clone(), |job, (name, value)| job.with(name, value))
}

/// The job as the mock's own CI would start it, for a pull request from a fork.
fn on(mock: &Mock, job: &Member) -> Member {
    match mock.api {
        Api::GitHub => with(
            job,
            &[
                ("GITHUB_ACTIONS", "true"),
                ("GITHUB_API_URL", &format!("{}/api/v3", mock.site)),
                ("GITHUB_REPOSITORY", "acme/team"),
                ("GITHUB_REF", "refs/pull/7/merge"),
                ("GITHUB_BASE_REF", "main"),
                ("GITHUB_TOKEN", TOKEN),
            ],
        )
        .with("GITHUB_STEP_SUMMARY", job.path("~/summary.md")),
        Api::GitLab => with(
            job,
            &[
                ("GITLAB_CI", "true"),
                ("CI_API_V4_URL", &format!("{}/api/v4", mock.site)),
                ("CI_PROJECT_PATH", "fork/team"),
                ("CI_MERGE_REQUEST_PROJECT_PATH", "acme/tools/team"),
                ("CI_MERGE_REQUEST_IID", "7"),
                ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &job.git(&["rev-parse", "origin/main"])),
                ("GITLAB_TOKEN", TOKEN),
            ],
        ),
    }
}

fn scene(api: Api) -> (Team, Member, Mock) {
    let ((team, job), mock) = (pull_request(), Mock::start(api));
    (team, on(&mock, &job), mock)
}

fn comment(job: &Member) -> Output {
    job.run(&["plan", "--base", "origin/main", "--comment"]).omits(TOKEN)
}

fn recipe(forge: &str) -> String {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/ci/{forge}.yml"));
    std::fs::read_to_string(file).unwrap()
}

/// Runs the lines of a CI file that call teamai.
fn run_recipe(forge: &str, job: &Member) -> Output {
    let file: Value = serde_yaml::from_str(&recipe(forge)).unwrap();
    let lines: Vec<&str> = match file["jobs"]["plan"]["steps"].as_array() {
        Some(steps) => {
            let scripts = steps.iter().filter_map(|step| step["run"].as_str());
            scripts.filter(|script| script.starts_with("teamai ")).collect()
        }
        None => vec![file["teamai"]["script"][0].as_str().unwrap()],
    };
    let mut shell = job.program("bash");
    let script = format!("teamai() {{ \"$0\" \"$@\"; }}\n{}", lines.join("\n"));
    shell.args(["-ec", &script, env!("CARGO_BIN_EXE_teamai")]);
    job.finish(shell, None)
}

#[test]
fn one_comment_is_made_kept_and_updated_even_to_no_changes() {
    let (team, job, mock) = scene(Api::GitHub);
    comment(&job).ok().says("Commented on acme/");
    let text = &mock.comments()[0].1;
    assert!(text.starts_with(MARKER) && text.contains("rule.first"), "{text}");

    comment(&job).ok().says("is up to date");
    assert_eq!(mock.writes(), 1);

    team.remove("rules/first.md").push();
    comment(&job).ok().says("Updated the comment");
    let [(_, text)] = &mock.comments()[..] else { panic!("not one comment") };
    assert!(text.to_lowercase().contains("no changes"), "{text}");
    assert!(!job.has("~/summary.md"));
}

#[test]
fn a_comment_holds_no_secret_of_the_change_or_of_the_job() {
    let (team, job, mock) = scene(Api::GitHub);
    let names = ["DB_PASSWORD", "DB_PASS", "SIGNING_KEY", "SESSION_COOKIE", "DB_CREDENTIALS"];
    let command = names.map(|name| format!("{name}=hunter42{} ", name.len())).concat();
    team.write(
        "hooks/hooks.yaml",
        format!("hooks:\n- id: a\n  event: Stop\n  command: {command}deploy\n"),
    );
    team.write("rules/first.md", "Log in with orange tugboat.\n").push();
    comment(&job.with("DEPLOY_PASSWORD", "orange tugboat"));
    let text = &mock.comments()[0].1;
    assert!(names.iter().all(|name| text.contains(&format!("{name}=****"))), "{text}");
    assert!(text.contains("Log in with ****") && !text.contains("hunter42"), "{text}");
}

#[test]
fn a_read_only_or_missing_token_falls_back_and_the_job_passes() {
    let (_team, job, mock) = scene(Api::GitHub);
    job.write("~/summary.md", "An earlier step\n");
    mock.state().read_only = true;
    comment(&job).ok().says("may not comment").says("is in the job summary");
    let summary = job.read("~/summary.md");
    assert!(summary.starts_with("An earlier step\n") && summary.contains("rule.first"));

    let (_team, job, mock) = scene(Api::GitLab);
    comment(&job.with("GITLAB_TOKEN", "")).ok().says("GITLAB_TOKEN is not set").says("rule.first");
    assert!(mock.state().requests.is_empty());
    mock.state().read_only = true;
    comment(&job).ok().says("insufficient_scope").says("in this log only").says("rule.first");
}

#[test]
fn a_wrong_token_fails_the_job_and_is_not_repeated() {
    let (_team, job, _mock) = scene(Api::GitHub);
    comment(&job.with("GITHUB_TOKEN", "exp1red"))
        .exits(1)
        .says("not posted")
        .says("has expired")
        .omits("exp1red");
    assert!(job.read("~/summary.md").contains("rule.first"));
}

#[test]
fn a_job_that_is_not_for_a_pull_request_passes_and_one_outside_a_known_ci_fails() {
    let ((_team, job), mock) = (pull_request(), Mock::start(Api::GitHub));
    comment(&job).exits(1).says("TEAMAI_PR_URL");
    let push = on(&mock, &job).with("GITHUB_REF", "refs/heads/main");
    comment(&push).ok().says("does not run for a pull request");
    assert!(mock.state().requests.is_empty());
}

#[test]
fn https_goes_through_the_proxy_and_plain_http_goes_nowhere() {
    let (_team, job, proxy) = scene(Api::GitHub);
    let job = job.with("HTTPS_PROXY", &proxy.site).with("ALL_PROXY", &proxy.site);
    let local = Mock::start(Api::GitHub);
    comment(&on(&local, &job)).ok().says("Commented");
    comment(&job.with("GITHUB_API_URL", "http://forge.invalid")).exits(1).says("plain http");
    assert!(proxy.state().requests.is_empty());

    comment(&job.with("GITHUB_API_URL", "https://forge.invalid")).exits(1).says("cannot reach");
    assert_eq!(proxy.state().requests[0], "CONNECT forge.invalid:443");
}

#[test]
fn a_dry_run_calls_nothing_and_writes_no_summary() {
    let (_team, job, mock) = scene(Api::GitHub);
    let words = ["plan", "--base", "origin/main", "--comment", "--dry-run"];
    job.run(&words).ok().says("Would create or update the plan's comment on acme/team#7");
    job.with("GITHUB_TOKEN", "").run(&words).ok().says("would be in the job summary");
    assert!(mock.state().requests.is_empty() && !job.has("~/summary.md"));
}

#[test]
fn the_commands_of_the_ci_files_post_a_plan() {
    for (api, forge) in [(Api::GitHub, "github"), (Api::GitLab, "gitlab")] {
        let (_team, job, mock) = scene(api);
        run_recipe(forge, &job).ok();
        assert!(mock.comments()[0].1.contains("rule.first"));
    }
}

#[test]
fn init_on_an_empty_repo_says_how_to_get_the_ci_file_and_pushes_it_on_request() {
    for (forge, path) in [
        ("github", ".github/workflows/teamai.yml"),
        ("gitlab", ".gitlab-ci.yml"),
        ("gitea", ".gitea/workflows/teamai.yml"),
    ] {
        let team = Team::empty();
        let member = team.member(&[]);
        let remote = |words: &[&str]| team.git(&[&["-C", &member.remote], words].concat());
        member.join(&["--provider", forge]).ok().says("again with --ci").says(path);
        member.join(&["--provider", forge, "--ci", "--dry-run"]).ok().says("would push");
        assert!(!remote(&["ls-tree", "-r", "main"]).contains(path));

        member.join(&["--provider", forge, "--ci"]).ok().says(&format!("Pushed {path}"));
        assert_eq!(remote(&["show", &format!("main:{path}")]), recipe(forge).trim_end());
    }
}

#[test]
fn init_keeps_a_teams_own_ci_file_and_does_not_guess_the_forge() {
    let team = Team::with(&[(".gitlab-ci.yml", "ours: {script: [make]}\n")]);
    let member = team.member(&[]);
    member.join(&["--ci"]).exits(1).says("--provider");
    team.settings("provider: gitlab\n").push();
    member.join(&["--ci"]).ok().says("already has .gitlab-ci.yml");
    assert_eq!(
        team.git(&["-C", &member.remote, "rev-parse", "main"]),
        team.git(&["rev-parse", "HEAD"])
    );
}

#[test]
#[ignore = "needs tests/clients/install"]
fn gitea_starts_the_workflow_and_keeps_one_comment_for_each_account() {
    let gitea = Gitea::start();
    let owner = gitea.user("acme");
    gitea.api(&owner, "/user/repos", Some(json!({"name": "team", "private": true})));
    let (team, job) = pull_request();
    team.write(".gitea/workflows/teamai.yml", recipe("gitea")).push();
    let url = gitea.git_url(&owner, "acme/team");
    team.git(&["push", "--quiet", &url, "origin/main:refs/heads/main"]);
    team.git(&["push", "--quiet", &url, "HEAD:refs/heads/first"]);
    gitea.open_pull_request(&owner, "acme/team", "first");

    // More than Gitea's largest page.
    let list = "/repos/acme/team/issues/1/comments";
    let copy = format!("> {MARKER}\n\nAll fine");
    gitea.api(&owner, list, Some(json!({"body": format!("{MARKER}\n\nBy the owner")})));
    (0..51).for_each(|_| _ = gitea.api(&owner, list, Some(json!({"body": copy}))));
    let comments = || gitea.api(&owner, list, None).as_array().unwrap().clone();
    let before = comments();

    let (context, secrets) = gitea.next_job();
    let mut actions = with(&job, &[("GITEA_ACTIONS", "true"), ("GITHUB_ACTIONS", "true")]);
    for key in ["api_url", "repository", "ref", "base_ref"] {
        let value = context[key].as_str().unwrap();
        actions = actions.with(&format!("GITHUB_{}", key.to_uppercase()), value);
    }
    let actions = actions.with("GITEA_TOKEN", secrets["GITHUB_TOKEN"].as_str().unwrap());
    run_recipe("gitea", &actions).ok().says("Commented on acme/team#1");
    comment(&actions).ok().says("is up to date");
    team.write("rules/second.md", "Second.\n").push();
    comment(&actions).ok().says("Updated the comment");
    let mut after = comments();
    let ours = after.pop().unwrap();
    assert_eq!(after, before);
    assert_eq!(ours["user"]["login"], "gitea-actions");
    assert!(ours["body"].as_str().unwrap().contains("rule.second"), "{ours}");

    // From another CI, with the scopes that the manual names.
    let page = job.with("TEAMAI_PR_URL", format!("{}/acme/team/pulls/1", gitea.url));
    let token = gitea.token("acme", "write:issue,read:user");
    comment(&page.with("GITEA_TOKEN", token)).ok().says("Updated the comment");
    assert!(comments()[0]["body"].as_str().unwrap().contains("rule.second"));
    let token = gitea.token("acme", "read:issue,read:user");
    team.remove("rules/second.md").push();
    comment(&page.with("GITEA_TOKEN", token)).ok().says("may not comment");
    assert_eq!(comments().len(), before.len() + 1);
}
