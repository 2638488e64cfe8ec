//! Opening and updating a member's pull request.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::mock::{Api, Fault, Mock, Reply, TOKEN};
use crate::offers::branches;
use crate::support::{Gitea, Member, Output, Team};

const RULES: [(&str, &str); 3] =
    [("rules/a.md", "A.\n"), ("rules/b.md", "B.\n"), ("rules/c.md", "C.\n")];

/// A member with no token, whose remote is on the mock's host. git is sent to the bare repo.
fn scene(api: Api) -> (Team, Member, Mock) {
    let (team, mock) = (Team::with(&RULES), Mock::start(api));
    let (provider, path) = match api {
        Api::GitHub => ("github", "acme/team"),
        Api::GitLab => ("gitlab", "acme/tools/team"),
    };
    team.settings(&format!("provider: {provider}\nreviewers: ['@bo', nobody, robot, cy]\n")).push();
    mock.state().personal = true;
    let mut member = team.member(&[]);
    let address = format!("{}/{path}.git", mock.site);
    member.write("~/.gitconfig", format!("[url \"{}\"]\ninsteadOf = {address}\n", member.remote));
    member.remote = address;
    (team, member.joined(), mock)
}

fn remove(member: &Member, rule: &str) -> Output {
    member.run(&["remove", "rules", rule, "--force"]).omits(TOKEN)
}

#[test]
fn one_pull_request_is_opened_with_the_plan_and_updated_around_peoples_words() {
    let (team, member, mock) = scene(Api::GitHub);
    let member = member.with("TEAMAI_FORGE_TOKEN", TOKEN);
    member.run(&["remove", "rules", "a", "--dry-run"]).ok();
    assert!(mock.state().requests.is_empty());
    remove(&member, "a").ok().says("Opened http://forge.invalid/1").says("nobody was not asked");
    let opened = mock.state().pulls[0].clone();
    assert_eq!(branches(&team), [opened.branch]);
    assert_eq!([opened.base, opened.title], ["main", "[teamai] Remove rule.a"]);
    assert!(opened.body.contains("1 to remove"), "{}", opened.body);
    assert_eq!(opened.reviewers, ["bo", "cy"]);

    let writes = mock.writes();
    remove(&member, "a").ok().says("Already proposed: http://forge.invalid/1");
    assert_eq!(mock.writes(), writes);

    remove(&member, "b").ok().says("Updated http://forge.invalid/1");
    let body = mock.state().pulls[0].body.clone();

    assert!(body.contains("2 to remove") && !body.contains("1 to remove"), "{body}");

    mock.state().pulls[0].closed = true;
    remove(&member, "c").ok().says("Opened http://forge.invalid/2");
    assert!(mock.state().pulls[1].body.contains("1 to remove"));
}

#[test]
fn a_token_of_another_host_is_never_sent() {
    for (api, theirs, own) in [
        (Api::GitHub, "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"),
        (Api::GitLab, "GITLAB_TOKEN", "GITLAB_HOST"),
    ] {
        let ((_team, member, mock), other) = (scene(api), Mock::start(api));
        let member = member.with(theirs, TOKEN);
        remove(&member, "a").exits(1).says(&format!("{theirs} is another host's")).says(own);

        let helper = format!(
            "[credential \"{}\"]\nhelper = \"!echo username=a; echo password={TOKEN}; :\"\n",
            mock.site
        );
        let config = member.read("~/.gitconfig");
        member.append("~/.gitconfig", &helper);
        remove(&member.with("TEAMAI_FORGE_API_URL", format!("{}/api/v4", other.site)), "a")
            .exits(1);
        assert!(mock.state().requests.is_empty() && other.state().requests.is_empty());

        member.write("~/.gitconfig", config);
        let value = if api == Api::GitHub { TOKEN } else { &mock.site };
        remove(&member.with(own, value), "a").ok().says("Opened");
    }
}

#[test]
fn no_token_a_refused_one_and_a_lost_answer_end_in_one_pull_request() {
    let (team, member, mock) = scene(Api::GitLab);
    remove(&member, "a").exits(1).says("_TOKEN").says("/merge_requests/new?");
    remove(&member.with("TEAMAI_FORGE_TOKEN", "expired"), "a").exits(1).says("401");

    let helper =
        format!("[credential]\nhelper = \"!echo username=ana; echo password={TOKEN}; :\"\n");
    member.append("~/.gitconfig", &helper);
    mock.state().faults.push(("POST", Fault::After(Reply::new(502, "Bad gateway"))));
    remove(&member, "a").ok().says("Opened");
    assert_eq!((mock.state().pulls.len(), branches(&team).len()), (1, 1));

    mock.state().read_only = true;
    remove(&member, "b").exits(1).says("still shows the old plan");
    mock.state().read_only = false;
    remove(&member, "b").ok().says("Updated");
    assert!(mock.state().pulls[0].body.contains("rule.b"));
}

#[test]
fn gh_is_asked_for_the_token_of_this_host() {
    let (_team, member, mock) = scene(Api::GitHub);
    let asked = format!("auth token --hostname {}", mock.site.trim_start_matches("http://"));
    member.write("~/bin/gh", format!("#!/bin/sh\n[ \"$*\" = '{asked}' ] && echo {TOKEN}\n"));
    std::fs::set_permissions(member.path("~/bin/gh"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", member.path("~/bin").display(), std::env::var("PATH").unwrap());
    remove(&member.with("PATH", path), "a").ok().says("Opened");
}

#[test]
#[ignore = "needs tests/clients/install"]
fn gitea_takes_an_offer_from_one_member_to_another() {
    let gitea = Gitea::start();
    let [owner, _] = ["acme", "ana"].map(|name| gitea.user(name));
    let ana = gitea.token("ana", "write:repository");
    gitea.api(&owner, "/orgs", Some(json!({"username": "crew"})));
    gitea.api(&owner, "/orgs/crew/repos", Some(json!({"name": "team", "private": true})));
    gitea.put(&owner, "/repos/crew/team/collaborators/ana", json!({"permission": "write"}));
    let team = Team::with(&RULES);
    team.settings("provider: gitea\nreviewers: [acme]\n").push();
    team.git(&["push", "--quiet", &gitea.git_url(&owner, "crew/team"), "main"]);
    let [first, second] = [("ana", &ana), ("acme", &owner)].map(|(name, token)| {
        let mut member = team.member(&["claude"]).with("USER", name);
        member.remote = format!("{}/crew/team.git", gitea.url);
        let helper = format!("!echo username={name}; echo password={token}; :");
        member.write("~/.gitconfig", format!("[credential]\nhelper = \"{helper}\"\n"));
        member.joined()
    });

    first.write("~/.claude/rules/a.md", "Better.\n");
    first.run(&["push", "--all"]).ok().says("Opened").says("/crew/team/pulls/1").omits(&ana);
    first.write("~/.claude/rules/a.md", "Best.\n");
    first.append("~/.claude/rules/b.md", "More.\n");
    first.run(&["push", "--all"]).ok().says("Updated");
    let pull = || gitea.api(&owner, "/repos/crew/team/pulls/1", None);
    assert!(pull()["body"].as_str().unwrap().contains("2 to change"));
    assert_eq!(pull()["requested_reviewers"][0]["login"], "acme");
    gitea.squash(&owner, "crew/team", 1);

    second.pull();
    assert_eq!(second.read("~/.claude/rules/a.md"), "Best.\n");
    first.pull();
    assert_eq!(first.changes(), [""; 0]);
    remove(&first, "a").ok().says("/crew/team/pulls/2");
}
