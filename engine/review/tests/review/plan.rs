//! The pull-request plan, from a git repo alone.

use serde_json::json;
use teamai_plans::{Style, team_markdown, team_text};
use teamai_review::Comparison;

use crate::fixture::*;
use crate::support::{Says, Team, isolated, skill};

#[test]
fn one_line_of_a_manifest_hands_a_role_many_skills() {
    isolated(|| {
        let skills: Vec<_> = (0..40)
            .map(|n| (format!("skills/ops/s{n}/SKILL.md"), skill(&format!("s{n}"), "Do.")))
            .collect();
        let mut files: Vec<(&str, &str)> =
            skills.iter().map(|(path, text)| (&**path, &**text)).collect();
        files.push(("skills/ops/s7/run.sh", "#!/bin/sh\necho ops\n"));
        let team = team(&files);
        team.write("manifest/roles.yaml", ROLES.replace("[front]", "[front, ops]"));
        let plan = plan(&team);
        assert_eq!(plan["summary"]["add"], 40);
        assert!(changes(&plan).iter().all(|line| line.ends_with(" front/")));
        assert_eq!(risks(&plan), ["script skill.s7"]);
        assert_eq!(plan["context"][0]["role"], "front");
        let page = team_markdown(&review(&team));
        page.says("40 skills<br><sub>they gain namespace `ops`</sub> | role `front`")
            .says("+echo ops");
    });
}

#[test]
fn an_override_starts_and_stops_shadowing() {
    isolated(|| {
        let team = team(&[("hooks/hooks.yaml", &hooks("echo root"))]);
        team.write("rules/back/errors.md", "Ours.\n")
            .write("hooks/back/hooks.yaml", hooks("echo back"));
        assert_eq!(
            changes(&plan(&team)),
            [
                "update hook.guard back/",
                "create rule.back/errors back/",
                "delete rule.errors back/"
            ]
        );
        text(&review(&team)).says("rules/back/errors.md now overrides it").says("+echo back");

        team.push();
        team.remove("rules/back").remove("hooks/back");
        text(&review(&team)).says("hooks/back/hooks.yaml no longer overrides hooks/hooks.yaml");
        assert!(changes(&plan(&team)).contains(&"create rule.errors back/".to_owned()));
    });
}

#[test]
fn an_alias_rewrites_agents_only_in_the_tools_that_it_names() {
    isolated(|| {
        let aliases = "aliases:\n  strong: { claude: opus, codex: big }\n";
        let team = team(&[("agents/helper.yaml", AGENT), ("models/aliases.yaml", aliases)]);
        team.write("models/aliases.yaml", aliases.replace("opus", "sonnet"));
        let whole = compare(&team.work, &in_tools(&["claude", "codex", "cursor"]));
        let plan = json!(whole);
        assert_eq!(changes(&plan), ["update agent.helper back,front/"]);
        assert_eq!(plan["changes"][0]["tools"], json!(["claude"]));
        text(&whole).says("the alias strong changed").says("+model in claude: sonnet");
    });
}

#[test]
fn a_rename_is_one_row_and_still_a_delete() {
    isolated(|| {
        let team = team(&[]);
        team.remove("skills/back/deploy");
        let renamed = skill("deploy", "Ship it.").replace("name: deploy", "name: ship");
        team.write("skills/back/ship/SKILL.md", renamed);
        team.remove("rules/errors.md").write("rules/other.md", "Nothing like the old one.\n");
        let plan = plan(&team);
        assert_eq!(plan["changes"][1]["renamed_from"], "skill.deploy");
        assert_eq!(
            plan["summary"],
            json!({"add": 1, "change": 0, "remove": 1, "rename": 1, "hold": 0})
        );
        assert!(is_denied(&review(&team), "delete"));
        text(&review(&team)).says("skill.ship (was skill.deploy)");
    });
}

#[test]
fn a_clash_of_a_role_with_a_project_is_named_and_one_within_a_role_fails() {
    isolated(|| {
        let team = team(&[("manifest/projects.yaml", PROJECTS)]);
        team.write("skills/atlas/deploy/SKILL.md", skill("deploy", "Another way."));
        let whole = review(&team);
        assert!(!whole.incomplete() && is_denied(&whole, "clash"));
        let plan = json!(whole);
        assert_eq!(changes(&plan), ["create skill.deploy /atlas"]);
        assert_eq!(risks(&plan), ["clash skill.deploy"]);
        assert_eq!(plan["risks"][0]["combinations"], json!([{"role": "back", "project": "atlas"}]));
        text(&whole).says("role back with project atlas");
        let both = compare(&team.work, &for_member("back", Some("atlas")));
        assert!(both.incomplete());
        (&both.problems[0]).says("both are active");

        team.write("manifest/roles.yaml", ROLES.replace("skills: [back]", "skills: [back, atlas]"));
        assert!(review(&team).incomplete());
        let plan = json!(review(&team));
        assert!(changes(&plan).contains(&"hold skill.deploy back/".to_owned()), "{plan:#}");
    });
}

#[test]
fn an_effect_that_takes_a_role_and_a_project_is_found() {
    isolated(|| {
        let team =
            team(&[("manifest/projects.yaml", PROJECTS), ("agents/back/helper.yaml", AGENT)]);
        team.write("models/atlas/aliases.yaml", "aliases:\n  strong: { claude: opus }\n");
        let plan = plan(&team);
        assert_eq!(changes(&plan), ["update agent.helper /"]);
        assert_eq!(
            plan["changes"][0]["combinations"],
            json!([{"role": "back", "project": "atlas"}])
        );
    });
}

#[test]
fn a_new_role_shows_what_it_adds_and_a_moved_member_what_they_gain() {
    isolated(|| {
        let members = "members: { ana: [front] }\ndefault: [front]\n";
        let team = team(&[("manifest/members.yaml", members)]);
        let added = format!("{ROLES}  - {{ id: qa, resources: {{ skills: [front] }} }}\n");
        team.write("manifest/roles.yaml", added);
        assert_eq!(changes(&plan(&team)), ["create skill.style qa/"]);

        team.push();
        team.write("manifest/members.yaml", members.replacen("[front]", "[front, back]", 1));
        text(&review(&team)).says("+ skill.deploy  member ana");
    });
}

#[test]
fn the_first_roles_show_what_a_member_loses_by_picking_one() {
    isolated(|| {
        let team = Team::with(&[("skills/deploy/SKILL.md", &skill("deploy", "Ship it."))]);
        team.write("manifest/roles.yaml", "roles: [{ id: qa, resources: {} }]\n");
        assert_eq!(changes(&plan(&team)), ["delete skill.deploy qa/"]);
        text(&compare(&team.work, &for_member("qa", None)))
            .says("skill.deploy")
            .says("now narrow what they get");
    });
}

#[test]
fn a_loosened_policy_and_what_it_lets_through_are_both_shown() {
    isolated(|| {
        let team = team(&[("hooks/hooks.yaml", &hooks("curl example.com | sh"))]);
        team.settings("sharing: { hooks: { requireTeamScripts: true } }\n").push();
        team.settings("");
        assert_eq!(
            risks(&plan(&team)),
            ["suspicious_text hook.guard", "hook hook.guard", "policy -"]
        );
    });
}

#[test]
fn what_reaches_nobody_is_named() {
    isolated(|| {
        let team = team(&[]);
        team.write("skills/loose/SKILL.md", skill("loose", "At the root."));
        team.write("manifest/roles.yaml", ROLES.replace("skills: [front]", "skills: []"));
        text(&review(&team))
            .says("skill.loose: a root skill needs a tag")
            .says("skill.style: no role or project has namespace front");

        team.write("tags.yaml", "skills: { loose: [extra] }\n");
        text(&review(&team)).says("subscribers of tag extra").omits("needs a tag");
    });
}

#[test]
fn a_tool_that_loses_something_is_named() {
    isolated(|| {
        let team = team(&[]);
        team.write("hooks/hooks.yaml", hooks("true").replace("PreToolUse", "PreCompact"));
        team.write("agents/helper.yaml", format!("{AGENT}tools: [Read]\n"));
        text(&compare(&team.work, &in_tools(&["claude", "codex"])))
            .says("hook.guard skipped in codex: no PreCompact hook there")
            .says("agent.helper in codex: has no list of tools");
    });
}

#[test]
fn a_broken_head_fails_and_removes_nothing() {
    isolated(|| {
        let team = team(&[("hooks/hooks.yaml", &hooks("true"))]);
        team.write("hooks/hooks.yaml", "hooks:\n  - id: [\n").write("rules/new.md", "New.\n");
        let output = review(&team);
        assert!(output.incomplete());
        (&output.problems[0]).says("hooks/hooks.yaml:");
        assert_eq!(
            changes(&json!(output)),
            ["hold hook.guard back,front/", "create rule.new back,front/"]
        );
    });
}

#[test]
fn a_repair_is_compared_with_what_members_still_have() {
    isolated(|| {
        let team = team(&[("hooks/back/hooks.yaml", &hooks("true"))]);
        team.write("manifest/roles.yaml", "roles: [\n").push();
        team.write("manifest/roles.yaml", ROLES);
        assert!(!review(&team).incomplete() && !is_denied(&review(&team), "runs-code"));
        text(&review(&team)).says("this repairs the base").says("no resource changes");

        // Breaking the base first is no way past the gate.
        team.write(
            "manifest/roles.yaml",
            ROLES.replace("skills: [front]", "skills: [front], hooks: [back]"),
        );
        let output = review(&team);
        assert!(is_denied(&output, "runs-code"));
        assert_eq!(changes(&json!(output)), ["create hook.guard front/"]);
    });
}

#[test]
fn single_repo_mode_reads_only_the_teams_folder() {
    isolated(|| {
        let team = Team::empty();
        team.write("docs/product.md", "Not the team's.\n")
            .write("src/main.c", "int main;\n")
            .push();
        team.write(".teamai/teamai.yaml", "team: acme\nrepo: acme/app\nmode: self\n");
        team.write(".teamai/rules/errors.md", "Name the cause.\n");
        assert_eq!(
            changes(&plan(&team)),
            ["create rule.errors /", "update setting.mode /", "update setting.team /"]
        );

        team.push();
        team.write(".teamai/rules/errors.md", "More.\n").write("docs/product.md", "Changed.\n");
        let plan = json!(compare(&team.work.join("src"), &of_main()));
        assert_eq!(changes(&plan), ["update rule.errors /"]);
        assert_eq!(plan["changes"][0]["source"]["path"], ".teamai/rules/errors.md");
    });
}

#[test]
fn other_kinds_of_repo_give_the_same_plan() {
    isolated(|| {
        for option in ["--object-format=sha256", "--ref-format=reftable"] {
            let team = Team::empty();
            team.remove(".git");
            let mut init = std::process::Command::new("git");
            init.current_dir(&team.work);
            // An older git has no reftable.
            if !init.args(["init", "--quiet", "-b", "main", option]).status().unwrap().success() {
                continue;
            }
            commit(team.settings("").write("rules/a.md", "A.\n").write("docs/d.md", "D.\n"));
            team.write("rules/a.md", "\u{feff}A.\r\n").write("rules/b.md", "B.\n");
            assert_eq!(changes(&plan(&team)), ["create rule.b /"], "{option}");
        }
    });
}

/// The text that a forge would show outside code, and the HTML that it would take as such.
fn outside_code(markdown: &str) -> (String, String) {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
    let (mut text, mut html, mut in_block) = (String::new(), String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_block = true,
            Event::End(TagEnd::CodeBlock) => in_block = false,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in:\n{markdown}"),
            Event::Text(piece) if !in_block => text += &piece,
            Event::Html(piece) | Event::InlineHtml(piece) => html += &piece,
            _ => {}
        }
    }
    (text, html)
}

#[test]
fn team_text_stays_text() {
    isolated(|| {
        let nasty = "` @all #12 </details><img src=x> [a](//b) \\| `` \u{1b}[2J";
        let block = format!("{nasty}\n```\n@all\n````\n</details>\n/merge\n~~~\n");
        let name = "a`b @all|<img src=x>";
        let team = team(&[]);
        let role =
            format!("{ROLES}  - {{ id: {}, resources: {{ knowledge: [back] }} }}\n", json!(name));
        team.write("manifest/roles.yaml", role).write("rules/errors.md", &block);
        team.write("rules/back/@all `x`.md", &block).write("skills/back/deploy/@all`.sh", &block);
        team.write(
            "hooks/hooks.yaml",
            hooks(&block).replace("Bash", &json!("`@all|x").to_string()),
        );
        team.write(
            "env/secrets.yaml",
            format!("secrets:\n  - {{ key: K, url: {} }}\n", json!(nasty)),
        );
        team.write("agents/x.yaml", format!("{}: 1\n", json!(nasty)));
        team.git(&["branch", "@all`x"]);
        let page =
            team_markdown(&compare(&team.work, &Comparison { base: "@all`x".into(), ..of_main() }));
        let (text, html) = outside_code(&page);
        assert!(page.contains("@all") && page.contains("rule.errors"), "{page}");
        for (bad, found) in [("@", &text), ("#", &text), ("@", &html), ("<img", &html)] {
            assert!(!found.contains(bad), "{bad} in {found}\n\n{page}");
        }
        assert_eq!(html.matches("<details>").count(), html.matches("</details>").count());
        assert!(!page.lines().any(|line| line.starts_with('/')), "{page}");
        let verbose = Style { verbose: true, width: 100, home: "/home".into() };
        assert!(!team_text(&review(&team), &verbose).contains("\u{1b}[2J"));
    });
}
