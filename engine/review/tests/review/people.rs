//! The pull-request plan speaks of the team's people, where the checkout has its roster.

use crate::fixture::*;
use crate::support::{Says, isolated};

const PEOPLE: &[(&str, &str)] = &[
    ("ana", "role: back"),
    ("bo", "role: back\nadditionalRoles: [front]"),
    ("cy", "role: front"),
    ("runner", "role: back"),
];

#[test]
fn a_few_people_are_named_and_many_are_counted() {
    isolated(|| {
        let team = team(&[]);
        roster(&team, PEOPLE);
        team.remove("skills/back/deploy").write("rules/errors.md", "More.\n");
        text(&review(&team))
            .says("- skill.deploy  ana, bo (role back)")
            .says("everyone (3 people)");

        let names = Vec::from_iter((0..9).map(|n| format!("m{n}")));
        roster(&team, &Vec::from_iter(names.iter().map(|name| (&**name, "role: back"))));
        text(&review(&team)).says("- skill.deploy  11 people (role back)").omits("m1");
    });
}

#[test]
fn a_first_members_yaml_says_who_loses_what() {
    isolated(|| {
        let team = team(&[]);
        team.write("manifest/members.yaml", "members: {ana: [back]}\n");
        text(&review(&team)).says("- skill.deploy   members who are not listed");
        roster(&team, PEOPLE);
        let plan = review(&team);
        text(&plan)
            .says("- skill.deploy   bo: they lose namespace back")
            .says("- skill.style    bo, cy:")
            .says("something is taken from bo, cy")
            .says("the roles of cy change from front to none")
            .omits("ana");
    });
}

#[test]
fn an_audience_that_nobody_has_is_set_aside_and_still_meets_the_gates() {
    isolated(|| {
        let team = team(&[]);
        roster(&team, &[("cy", "role: front")]);
        team.write("hooks/back/hooks.yaml", hooks("echo back")).remove("skills/front/style");
        let plan = review(&team);
        assert!(is_denied(&plan, "runs-code"));
        text(&plan)
            .says("Plan: 0 to add, 0 to change, 1 to remove")
            .says("role back (nobody now); before each");
        comment(&team).says("<summary>For roles and projects that nobody has now (1)");
    });
}

#[test]
fn a_renamed_role_changes_nothing_but_needs_a_new_choice() {
    isolated(|| {
        let team = team(&[]);
        roster(&team, PEOPLE);
        let plan = review(team.write("manifest/roles.yaml", ROLES.replace("id: back", "id: api")));
        assert_eq!(plan.changes, []);
        text(&plan)
            .says("ana, bo (role back): choose again with teamai roles set")
            .omits("no changes");
    });
}

#[test]
fn nothing_on_the_roster_can_fail_a_plan() {
    isolated(|| {
        let team =
            team(&[("skills/front/deploy/SKILL.md", &crate::support::skill("deploy", "Ours."))]);
        roster(&team, &[("bo", "role: [back, front]"), ("di", "role: [\n"), ("ed", "role: gone")]);
        let plan = review(team.write("rules/errors.md", "More.\n"));
        assert!(!plan.incomplete());
        text(&plan).says("everyone (3 people)");
    });
}

#[test]
fn what_members_must_do_is_listed() {
    isolated(|| {
        let server = |host| {
            format!(
                "servers: [{{name: a, transport: http, url: 'https://{host}/', requires: [jq], headers: {{A: '${{KEY}}'}}}}]\n"
            )
        };
        let team = team(&[
            ("env/secrets.yaml", "secrets: [{key: KEY}]\n"),
            ("mcp/mcp.yaml", &server("a.example")),
        ]);
        let packages =
            "packages: {npm: [{name: a}], claude: {marketplaces: [{name: m, repo: a/b}]}}\n";
        team.settings(packages).push();
        team.settings("sharing: {hooks: {autoApply: false}}\n");
        team.write("mcp/mcp.yaml", server("b.example")).write("hooks/hooks.yaml", hooks("true"));
        text(&review(&team))
            .says("with teamai approve, for mcp.a")
            .says("run teamai hooks inject, for hook.guard")
            .says("run teamai packages, for package.marketplace/m\n")
            .says("stays installed where members have it")
            .omits("PATH");
    });
}

#[test]
fn someone_with_no_role_is_not_given_one_and_a_last_role_has_a_step_that_works() {
    isolated(|| {
        let team = team(&[]);
        roster(&team, &[("ana", "role: back"), ("ed", "")]);
        text(&review(team.remove("skills/back"))).says("ana, ed (role back, or no role)");
        text(&review(team.remove("manifest"))).says("take back out of their config.yaml");
    });
}
