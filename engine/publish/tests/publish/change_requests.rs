//! The branch of a change request, on a plain git remote.

use teamai_base::Error;
use teamai_core::Network;
use teamai_publish::ChangeRequest;

use crate::support::{Member, Says, Team, isolated};

const MANIFEST: &str = "manifest/projects.yaml";

const PROJECTS: &str = "version: 1\nprojects:\n  - id: atlas\n    description: Maps\n    resources: {skills: [atlas]}\n  - id: zephyr\n    resources: {skills: [zephyr]}\n";

/// The remote's branches for review, which are then at `origin/` in the team's checkout.
fn branches(team: &Team) -> Vec<String> {
    let all = "+refs/heads/*:refs/remotes/origin/*";
    team.git(&["fetch", "--quiet", "--prune", team.remote.to_str().unwrap(), all]);
    let format = "--format=%(refname:lstrip=3)";
    let listed = team.git(&["for-each-ref", format, "refs/remotes/origin/teamai/push"]);
    listed.lines().map(str::to_owned).collect()
}

fn tip(team: &Team) -> String {
    team.git(&["rev-parse", &format!("origin/{}", branches(team).pop().unwrap())])
}

fn on_branch(team: &Team, path: &str) -> String {
    team.git(&["show", &format!("{}:{path}", tip(team))])
}

/// Squashes the newest branch into `main`, and leaves it on the remote.
fn merge(team: &Team) {
    team.git(&["merge", "--quiet", "--squash", &tip(team)]);
    team.push();
}

fn scene() -> (Team, Member) {
    let team = Team::with(&[(MANIFEST, PROJECTS)]);
    let member = team.member(&[]).joined();
    (team, member)
}

/// Proposes to replace `old` in a file. Returns whether the team lacked that.
fn propose(member: &Member, path: &str, old: &str, new: &str) -> Result<bool, Error> {
    let (install, machine, network) = (&member.install(), &member.machine, Network::Unattended);
    teamai_publish::fetch_upstream(install, machine, network)?;
    teamai_publish::refresh_change_requests(install, machine, network)?;
    let text =
        String::from_utf8(teamai_publish::read_as_proposed(install, machine, path)?.unwrap());
    let file = Some((text.unwrap().replace(old, new).into_bytes(), false));
    let (files, subjects) = ([(path.to_owned(), file)].into(), [path.to_owned()].into());
    let request = ChangeRequest { files, subjects, title: "Change".into(), branch: None };
    let prepared =
        teamai_publish::prepare_change_request(install, machine, network, &request, "now", false)?;
    let Some(prepared) = prepared else { return Ok(false) };
    teamai_publish::push_change_request(install, machine, network, &prepared).map(|()| true)
}

#[test]
fn a_merged_or_deleted_branch_is_not_used_again() {
    isolated(|| {
        let (team, member) = scene();
        assert!(propose(&member, MANIFEST, "Maps", "Charts").unwrap());
        team.write(MANIFEST, PROJECTS.replace("[zephyr]", "[wind]")).push();
        merge(&team);
        team.write(MANIFEST, PROJECTS.replace("Maps", "Later")).push();
        assert!(!propose(&member, MANIFEST, "Later", "Later").unwrap());
        assert!(propose(&member, MANIFEST, "[zephyr]", "[closed]").unwrap());
        let [_, second] = &branches(&team)[..] else { panic!("not two branches") };
        team.git(&["push", "--quiet", &member.remote, &format!(":{second}")]);

        assert!(propose(&member, MANIFEST, "Later", "Globes").unwrap());
        assert!(!branches(&team).contains(second));
        on_branch(&team, MANIFEST).says("Globes").omits("closed");
    });
}

#[test]
fn a_new_credential_or_clash_stops_a_request_and_an_old_credential_does_not() {
    isolated(|| {
        let token = |end: &str| format!("ghp_{}{end}", "a1B2c3D4e5".repeat(3));
        let (roles, server) =
            ("manifest/roles.yaml", "servers: [{name: db, transport: stdio, command: db}]\n");
        let team = Team::with(&[
            (MANIFEST, &format!("{PROJECTS}# {}\n", token("old"))),
            (roles, "version: 1\nroles: [{id: r, resources: {mcp: [a]}}]\n"),
            ("mcp/a/mcp.yaml", server),
            ("mcp/b/mcp.yaml", server),
        ]);
        let member = team.member(&[]).joined();
        let leak = propose(&member, MANIFEST, "Maps", &token("new")).unwrap_err();
        let leak = leak.says("manifest/projects.yaml:4").omits("a1B2c3D4e5");
        let clash = propose(&member, roles, "[a]", "[a, b]").unwrap_err().says("could not pull");
        assert!(matches!([leak, clash], [Error::Refused { .. }, Error::Refused { .. }]));
        assert!(branches(&team).is_empty());
        assert!(propose(&member, MANIFEST, "Maps", "Charts").unwrap());
    });
}
