//! `teamai.yaml`, the manifests, tags, and YAML read into a caller's type.

use std::collections::BTreeMap;

use teamai_schemas::{About, Axis, Kind, Settings, read_team, read_yaml};

use crate::repo::*;

#[test]
fn a_missing_file_gives_the_defaults_and_a_warning() {
    let team = read_team(&[], &Repo::new());
    only(&team, "warning teamai.yaml:");
    assert_eq!(team.settings, Settings::default());
}

#[test]
fn reads_the_settings() {
    let team = one(
        "teamai.yaml",
        "autoUpdate: false\nours: 1\nsharing:\n  rules: { enforced: [a.md, b] }\n  hooks: { autoApply: false, requireTeamScripts: true }\n  mcp: { allowedHosts: ['*.a.com'] }\n  gitExclude: { enabled: true }\ntoolPaths:\n  claude: { skills: .c/skills/, userScope: { mcp: ~/.c.json } }\n",
    );
    assert_clean(&team);
    let settings = team.settings;
    assert_eq!(
        (settings.enforced_rules, settings.allowed_hosts),
        (vec!["a".into(), "b".into()], vec!["*.a.com".into()])
    );
    assert!(!settings.hooks_auto_apply && settings.require_team_scripts && settings.git_exclude);
    assert_eq!(settings.auto_update, Some(false));
    let claude = &settings.tool_paths.unwrap()["claude"];
    assert_eq!(claude.skills.as_deref(), Some(".c/skills"));
    assert_eq!(claude.user_scope.as_ref().unwrap().mcp.as_deref(), Some(".c.json"));
}

#[test]
fn a_near_miss_of_a_limit_and_a_wrong_type_are_errors() {
    let team = one("teamai.yaml", "sharing:\n  hooks:\n    autoAply: false\n");
    assert_eq!(only(&team, "error teamai.yaml:3:5:").help, "did you mean `autoApply`?");
    let team = one("teamai.yaml", "sharing:\n  hooks:\n    autoApply: maybe\n");
    assert_eq!(only(&team, "error teamai.yaml:3:16:").about, About::Team);
}

#[test]
fn the_docs_folder_stays_inside_its_root() {
    let docs =
        |dir: &str| one("teamai.yaml", format!("sharing: {{ docs: {{ localDir: '{dir}' }} }}"));
    for dir in ["~/x/y", "./x/y", "x//y/"] {
        assert_eq!(docs(dir).settings.docs_dir, "x/y");
    }
    assert_clean(&docs("~/.teamai/docs"));
    for dir in [
        "/x",
        "C:/x",
        "../x",
        "a/../../x",
        "a\\b",
        "",
        "~",
        ".",
        "a/.git/x",
        "~/.SSH",
        ".teamai",
        "~/.teamai/bin/x",
        "./.teamai/./repos",
    ] {
        let team = docs(dir);
        assert_eq!(only(&team, "error teamai.yaml:1:30:").about, list(Kind::Doc, None), "{dir}");
        assert_eq!(team.settings.docs_dir, ".teamai/docs");
    }
}

#[test]
fn an_unsafe_tool_path_is_an_error() {
    let team = one("teamai.yaml", "toolPaths: { claude: { userScope: { rules: ../x } } }");
    assert_eq!(only(&team, "error teamai.yaml:1:44:").about, About::Team);
}

#[test]
fn reads_roles_projects_and_members() {
    let team = Repo::new()
        .file("manifest/roles.yaml", "roles:\n  - id: 前端\n    resources: { skills: [b, a], knowledge: [a], learnings: [a] }\n")
        .file("manifest/projects.yaml", "version: 1\nprojects: []\n")
        .file("manifest/members.yaml", "members: { ana: [前端] }\ndefault: [pm]\n")
        .read();
    only(&team, "warning manifest/members.yaml:2:11: unknown role `pm`");
    assert_eq!(
        team.roles[0].namespaces,
        [(Axis::Skills, "b".into()), (Axis::Skills, "a".into()), (Axis::Knowledge, "a".into())]
    );
    assert_eq!(team.roles[0].source.line, Some(2));
    assert_eq!(team.members.unwrap().roles["ana"], ["前端"]);
}

#[test]
fn a_broken_manifest_is_an_error_about_the_team() {
    for text in [
        "",
        "# none\n",
        "{}",
        "projects: [",
        "project: []",
        "projects: [{ id: a }, { id: a }]",
        "projects: [{ id: a b }]",
        "projects: [{ id: a, resource: {} }]",
        "projects: [{ id: a, resources: { env: [../x] } }]",
        "projects: [{ id: a, resources: { env: [con] } }]",
        "projects: [{ id: a, resources: { env: [web, Web] } }]",
        "projects: [{ id: a, resources: { docs: [team-codebase] } }]",
    ] {
        assert_eq!(
            only(&one("manifest/projects.yaml", text), "error manifest/projects.yaml").about,
            About::Team
        );
    }
    assert!(one("manifest/members.yaml", "").members.is_some());
    only(&Repo::new().link("manifest", ".").read(), "error manifest:");
}

#[test]
fn an_unknown_axis_warns() {
    let team = one("manifest/roles.yaml", "roles: [{ id: a, resources: { rules: [a] } }]");
    assert_eq!(only(&team, "warning manifest/roles.yaml:1:31:").help, "did you mean `knowledge`?");
}

#[test]
fn reads_tags() {
    let team = one("tags.yaml", "skills: { db: [data], web: x }\nrules: { web/style: [ui] }\n");
    only(&team, "warning tags.yaml:1:28:");
    assert_eq!((team.tags.skills.len(), &team.tags.rules["web/style"][0]), (1, &"ui".to_owned()));
    assert_eq!(only(&one("tags.yaml", "skills: ["), "error tags.yaml:").about, About::Tags);
}

#[derive(Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    version: String,
    retries: u8,
}

#[test]
fn any_yaml_reads_into_a_type() {
    let read = |text: &str| read_yaml::<Config>("config.yaml", text.as_bytes());
    assert_eq!(read("# none\n").unwrap(), Config::default());
    assert_eq!(read("\u{feff}version: 1.10\r\n").unwrap().version, "1.10");
    assert_eq!(read("<<: { retries: 2 }").unwrap().retries, 2);
    assert_eq!(
        read("version: 版本\nretries: many").unwrap_err().source.to_string(),
        "config.yaml:2:10"
    );
    assert_eq!(read("retrys: 1\nverson: 1").unwrap_err().source.line, Some(1));
    assert_eq!(read("verson: 1").unwrap_err().help, "did you mean `version`?");
    assert!(read_yaml::<BTreeMap<String, u8>>("config.yaml", b"a: 1\na: 2").is_err());
}
