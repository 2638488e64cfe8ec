//! Which skills the agent finds.

use serde_json::json;
use teamai_agent::{SkillStatus, SkillSurvey};

use crate::support::agent::project;
use crate::support::model::{Model, call};
use crate::support::{Member, skill};

fn put(member: &Member, folder: &str) {
    let name = folder.rsplit('/').next().unwrap();
    member.write(&format!("{folder}/SKILL.md"), skill(name, &format!("Body of {folder}")));
}

fn survey(member: &Member) -> SkillSurvey {
    let setup = member.setup();
    let mut survey = SkillSurvey::take(&setup).unwrap();
    survey.unpack(&setup).unwrap();
    survey
}

/// All but the active built-ins, as "name origin status". Every path must exist.
fn found(member: &Member) -> Vec<String> {
    let report = json!(survey(member));
    let lines = report["skills"].as_array().unwrap().iter().map(|it| {
        assert!(std::path::Path::new(it["path"].as_str().unwrap()).exists(), "{it}");
        ["name", "origin", "status"].map(|key| it[key].as_str().unwrap()).join(" ")
    });
    lines.filter(|line| !line.ends_with("built-in active")).collect()
}

#[test]
fn the_nearest_skill_of_a_name_wins() {
    let (text, model) = (skill("testing", "Ours"), Model::new([]));
    let (_team, member) = project(&[("skills/testing/SKILL.md", &text)], &model);
    for folder in ["web/.claude/skills", ".agents/skills", "~/.agents/skills", ".codex/skills"] {
        put(&member, &format!("{folder}/testing"));
    }
    let web = member.at("web");
    let rest = ["project shadowed", "team shadowed", "user shadowed", "built-in shadowed"];
    assert_eq!(found(&web)[1..], rest.map(|it| format!("testing {it}")));
    let body = SkillSurvey::body(&web.setup(), &survey(&web).skills[0]).unwrap();
    assert!(body.contains("Body of web/.claude"));

    member.write("~/.teamai/agent.yaml", "skill_source_profile: extended\n");
    assert_eq!(found(&web).len(), 6);
    member.write("~/.teamai/agent.yaml", "skill_search_dirs: [.codex/skills]\n");
    assert_eq!(
        found(&web),
        ["testing custom active", "testing team shadowed", "testing built-in shadowed"]
    );
    member.append("~/.teamai/agent.yaml", "skill_source_profile: custom\n");
    assert_eq!(found(&web), ["testing custom active"]);
    member.write("~/.teamai/agent.yaml", "skill_source_profile: custom\n");
    assert!(
        SkillSurvey::take(&member.setup()).unwrap_err().to_string().contains("skill_search_dirs")
    );
}

#[test]
fn an_invalid_skill_is_named_and_shadows_nothing() {
    let (_team, member) = project(&[], &Model::new([]));
    assert_eq!((survey(&member).skills.len(), found(&member).len()), (6, 0));
    member.write(".agents/skills/testing/SKILL.md", "---\nname: testing\n---\n");
    put(&member, ".agents/skills/a--b");
    member.write(".agents/skills/lower/skill.md", skill("lower", ""));
    member.write(
        ".agents/skills/saved/SKILL.md",
        "\u{feff}---\r\nname: Other\r\ndescription: Use: always\r\n---\r\n",
    );
    let long = format!("---\ndescription: {}\n---\n", "字".repeat(1100));
    member.write(".agents/skills/long/SKILL.md", long);
    let (skipped, usable): (Vec<_>, Vec<_>) =
        survey(&member).skills.into_iter().partition(|it| it.status == SkillStatus::Skipped);
    let remarks: String = skipped.iter().chain(&usable).flat_map(|it| it.remarks()).collect();
    assert_eq!(skipped.len(), 3);
    assert!(["no description", "`name: saved`", "misnamed"].iter().all(|it| remarks.contains(it)));
    let shown = |name: &str| json!(usable.iter().find(|it| it.name == name));
    assert_eq!(shown("testing")["origin"], "built-in");
    assert_eq!(shown("saved")["description"], "Use: always");
    assert_eq!(shown("long")["description"], "字".repeat(1024));
}

#[test]
fn the_scan_has_limits() {
    let (_team, member) = project(&[], &Model::new([]));
    for folder in ["1/2/3/4/5/six", "1/2/3/4/5/6/seven", ".hidden/dot", "outer", "outer/inner"] {
        put(&member, &format!(".agents/skills/{folder}"));
    }
    member.link(".agents/skills/1/loop", ".agents/skills");
    member.link(".claude/skills", ".agents/skills");
    assert_eq!(found(&member), ["outer project active", "six project active"]);
    for number in 0..2000 {
        std::fs::create_dir(member.path(&format!(".agents/skills/z{number}"))).unwrap();
    }
    assert!(survey(&member).warnings[0].contains("stopped after 2000 folders"));
    assert_eq!(found(&member), ["outer project active"]);
}

#[test]
fn a_link_in_a_project_opens_no_other_folder() {
    let (_team, member) = project(&[], &Model::new([]));
    put(&member, "~/private/notes");
    member.write("~/SKILL.md", skill("home", ""));
    member.link(".agents/skills/a", "~/private/notes");
    member.link(".agents/skills/b/SKILL.md", "~/private/notes/SKILL.md");
    member.link(".agents/skills/c", ".agents/skills/c");
    member.link("~/.claude/skills/home", "~/private/..");
    member.link("~/.claude/skills/notes", "~/private/notes");
    let skipped =
        ["a project skipped", "b project skipped", "c project skipped", "home user skipped"];
    assert_eq!(found(&member), [&skipped[..], &["notes user active"]].concat());
}

#[test]
fn the_model_is_told_of_a_skill_and_reads_its_body() {
    let model = Model::new([]);
    let (_team, member) = project(&[], &model);
    put(&member, "~/.agents/skills/notes");
    model
        .then([call("Read", json!({"file_path": member.path("~/.agents/skills/notes/SKILL.md")}))]);
    member.agent("Take notes", json!({})).ok();
    let system = model.requests()[0].body["system"].to_string();
    assert!(system.contains("- notes: The notes skill") && !system.contains("Body of"), "{system}");
    assert!(model.results()[0].contains("Body of"), "{:?}", model.results());
}
