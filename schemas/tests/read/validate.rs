//! What `validate` finds in single files.

use teamai_schemas::{Problem, check_files, check_knowledge};
use teamai_secrets::Gate;

use crate::repo::*;

const ROLES: &str = "roles:\n  - id: web\n    resources: { skills: [web], knowledge: [web] }\n";
const MISSPELT_HOOK: &str = "hooks:\n  - id: a\n    event: PreToolUze\n    command: 'true'\n";

/// What the reader and the stricter checks find in a repo, by file and line.
pub(crate) struct Findings(pub(crate) Vec<Problem>);

impl Findings {
    pub(crate) fn of(repo: &Repo) -> Self {
        let team = repo.read();
        let mut all = check_files(&team, &repo.files, repo, &|_| false, &Gate::default());
        all.extend(team.problems);
        all.sort_by(|a, b| a.source.cmp(&b.source));
        Self(all)
    }

    /// Each as "level check path:line:column".
    fn places(&self) -> Vec<String> {
        let level = |it: &Problem| if it.fails_validation() { "fail" } else { "warn" };
        self.0.iter().map(|it| format!("{} {} {}", level(it), it.check.name(), it.source)).collect()
    }

    /// Whether one that fails `validate` names both.
    #[track_caller]
    pub(crate) fn fails(self, place: &str, words: &str) -> Self {
        let mut texts = self.0.iter().filter(|it| it.fails_validation()).map(text);
        assert!(texts.any(|it| it.contains(place) && it.contains(words)), "{words}: {:#?}", self.0);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.0.iter().any(|it| text(it).contains(words)), "{words}: {:#?}", self.0);
        self
    }

    /// Not even in a source line.
    #[track_caller]
    fn omits(self, words: &str) -> Self {
        assert!(!format!("{:?}", self.0).contains(words), "{:#?}", self.0);
        self
    }
}

fn text(problem: &Problem) -> String {
    format!("{problem}; {}", problem.help)
}

fn repo(files: &[(&str, &str)]) -> Repo {
    files.iter().fold(Repo::new(), |repo, (path, text)| repo.file(path, text))
}

#[track_caller]
fn finds(files: &[(&str, &str)], expected: &[&str]) -> Findings {
    let findings = Findings::of(&repo(files));
    assert_eq!(findings.places(), expected, "{:#?}", findings.0);
    findings
}

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Says when to use it\n---\n\n{body}\n")
}

#[test]
fn every_slip_is_an_error_with_its_place_and_a_suggestion() {
    let output = finds(
        &[
            (
                "teamai.yaml",
                "team: t\nsharing:\n  hooks: { autoAply: false }\n  rules: { enforced: [stlye, style] }\nsessions:\n  publish: { attended: aks }\n",
            ),
            ("manifest/roles.yaml", ROLES),
            ("rules/web/style.md", "Be brief.\n"),
            ("skills/web/deploy/SKILL.md", &skill("deploy", "Go.")),
            ("tags.yaml", "skills:\n  depoly: [ops]\n"),
            (
                "hooks/hooks.yaml",
                &format!(
                    "{MISSPELT_HOOK}    tools: [cluade]\n    roles: [wbe]\n  - {{ id: b, event: PreToolUse, matcher: Bsah, command: x }}\n"
                ),
            ),
            ("mcp/mcp.yml", "servers: []\n"),
        ],
        &[
            "fail spelling hooks/hooks.yaml:3:12",
            "fail spelling hooks/hooks.yaml:5:13",
            "fail spelling hooks/hooks.yaml:6:13",
            "fail spelling hooks/hooks.yaml:7:42",
            "fail structure mcp/mcp.yml",
            "fail references tags.yaml:2:3",
            "fail spelling teamai.yaml:3:12",
            "fail references teamai.yaml:4:23",
            "fail sessions teamai.yaml:6:24",
        ],
    );
    ["PreToolUse", "claude", "web", "Bash", "deploy", "autoApply", "style", "ask"]
        .iter()
        .fold(output, |output, word| output.says(&format!("did you mean `{word}`?")));
}

#[test]
fn skills_follow_the_standard() {
    let links = "[a](notes.md#top) [b](<my notes.md>) [c](my%20notes.md) [d](https://a.example)\n`[e](code.md)` [f](ntoes.md)";
    finds(
        &[
            ("manifest/roles.yaml", ROLES),
            ("skills/web/Odd_name/SKILL.md", "---\nname: Odd_name\ndescription: Short\n---\n"),
            ("skills/web/bare/SKILL.md", "Go.\n"),
            ("skills/web/empty/notes.md", "Go.\n"),
            ("skills/web/links/SKILL.md", &skill("links", links)),
            ("skills/web/links/notes.md", ""),
            ("skills/web/links/my notes.md", ""),
            ("skills/web/pg/SKILL.md", &skill("pg-tuning", "Go.")),
        ],
        &[
            "warn format skills/web/Odd_name/SKILL.md:2:7",
            "warn format skills/web/Odd_name/SKILL.md:3:14",
            "fail format skills/web/bare/SKILL.md:1:1",
            "fail structure skills/web/empty",
            "warn format skills/web/links/SKILL.md:7:16",
            "fail naming skills/web/pg/SKILL.md:2:7",
        ],
    )
    .says("did you mean `notes.md`?");
}

#[test]
fn model_profiles_are_checked() {
    let profiles = "profiles:\n- id: a\n  base_url: https://llm.corp/v1\n  api_key: hunter\n  colour: red\n  model_groups:\n  - { protocols: [antropic], models: [m, m] }\n";
    finds(
        &[("models/models.yaml", profiles)],
        &[
            "fail format models/models.yaml:3:13",
            "fail leaks models/models.yaml:4:12",
            "fail format models/models.yaml:4:12",
            "fail spelling models/models.yaml:5:3",
            "fail spelling models/models.yaml:7:19",
            "fail duplicates models/models.yaml:7:42",
        ],
    )
    .omits("hunter");
}

#[test]
fn hidden_characters_warn_and_emoji_do_not() {
    let text = "\u{feff}👩\u{200d}💻 ⚠\u{fe0f}\r\né\u{200b}b\u{202e}\r\n";
    finds(&[("rules/a.md", text)], &["warn hidden rules/a.md:2:2"])
        .says("2 invisible characters, starting with U+200B");
}

#[test]
fn a_relation_to_a_missing_file_or_to_itself_warns() {
    let rule = "---\nrelated:\n  maps_to: [teamwiki/cart, teamwiki/gone.md]\n  \
                REFERENCES: [rules/a.md, docs/b, docs/gone, learnings/any]\n---\nA\n";
    finds(
        &[("teamwiki/cart.md", "Cart\n"), ("rules/a.md", rule), ("docs/b.md", "B\n")],
        &[
            "warn related rules/a.md:3:28",
            "warn related rules/a.md:4:16",
            "warn related rules/a.md:4:36",
        ],
    );
}

#[test]
fn an_unknown_or_forbidden_relation_fails() {
    let doc = "---\nrelated:\n  SUPERSEDES: rules/a.md\n  REPLACES: docs/c.md\n---\n";
    finds(
        &[("rules/a.md", "A\n"), ("docs/b.md", doc)],
        &["fail related docs/b.md:3:15", "fail related docs/b.md:4:3"],
    );
}

#[test]
fn a_credential_fails_without_being_shown_and_an_example_passes() {
    let random = "q7Rw2LmZ9xTb4KpV8nYc3HdJ6sFg1AeU5oXi";
    let key = format!(
        "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----\n",
        "PRIVATE KEY",
        &random.repeat(2)[..64]
    );
    let harmless = "API_KEY=your-key-here\npassword: hunter2\nghp_xxxxxxxxxxxxxxxxxxxxxxxx\npostgres://app:secret@10.0.0.5/db at db.internal\ntoken = response.data.oauth2_token\n";
    finds(
        &[
            ("docs/a.md", &format!("Use\nghp_{random} to log in.\n")),
            ("docs/certificate.pem", &key.replace("PRIVATE KEY", "CERTIFICATE")),
            ("docs/examples.md", harmless),
            ("docs/key.pem", &key),
            ("env/env.yaml", &format!("variables:\n- key: DB_PASSWORD\n  value: {random}\n")),
        ],
        &[
            "fail leaks docs/a.md:2:1",
            "fail leaks docs/key.pem:2:1",
            "fail leaks env/env.yaml:3:10",
        ],
    )
    .omits(&random[..8]);
}

#[test]
fn a_credential_fails_under_each_name_and_in_a_skills_env_file() {
    let names = ["DB_PASSWORD", "DB_PASS", "SIGNING_KEY", "SESSION_COOKIE", "DB_CREDENTIALS"];
    let hook = |name| format!("- {{id: {name}, event: Stop, command: {name}=hunter42 deploy}}\n");
    let findings = Findings::of(&repo(&[
        ("hooks/hooks.yaml", &format!("hooks:\n{}", names.map(hook).concat())),
        ("skills/a/SKILL.md", &skill("a", "One.")),
        ("skills/a/.env", "PORT=3000\nDB_PW=tigerlily\n"),
    ]));
    let leaks = findings.0.iter().filter(|it| it.message == "this looks like a credential");
    assert_eq!(leaks.count(), names.len() + 1);
    findings.omits("hunter42").omits("tigerlily");
}

#[test]
fn a_token_is_found_in_knowledge_whatever_its_encoding() {
    let text = format!("Caf\u{e9}\nghp_{}\n", "a1B2c3".repeat(6));
    let repo = Repo::new()
        .file("learnings/a.md", text.chars().map(|c| c as u8).collect::<Vec<_>>())
        .file("teamwiki/b.md", utf16(&text, u16::to_le_bytes));
    let findings = Findings(check_knowledge(&repo.files, &repo, &Gate::default()));
    assert_eq!(
        findings.places(),
        ["fail leaks learnings/a.md:2:1", "fail leaks teamwiki/b.md:2:1"]
    );
}

#[test]
fn what_pasting_adds_is_named() {
    let findings = Findings::of(&repo(&[
        ("agents/a.md", "---\ndescription: Reviews\ntools:\u{a0}Read\n---\nGo.\n"),
        ("env/env.yaml", "variables:\n  - key:\u{a0}A\n    value: b\n"),
        ("tags.yaml", "```yaml\nskills: {}\n```\n"),
    ]))
    .fails("agents/a.md", "line 3 has U+00A0")
    .fails("env/env.yaml", "line 2 has U+00A0")
    .fails("tags.yaml", "a Markdown code fence");
    assert_eq!(findings.0.len(), 3);
}

#[test]
fn a_place_is_found_behind_quotes_anchors_and_merges() {
    for (hook, place) in [
        ("- {id: a, command: x, \"ev\\u0065nt\": Stpo}", "3:37"),
        ("- {id: a, command: x, 'event' : Stpo}", "3:33"),
        ("- id: a\n  command: |\n    event: x\n  event: Stpo", "6:10"),
        ("- {id: a, command: x, <<: *base}", "3:23"),
    ] {
        let team = one("hooks/hooks.yaml", format!("x: &base {{event: Stpo}}\nhooks:\n{hook}\n"));
        only(&team, &format!("error hooks/hooks.yaml:{place}: unknown event"));
    }
}

#[test]
fn a_secret_variable_is_found_once_whatever_the_order_of_its_keys() {
    let text = "variables:\n- {value: redheron, key: SMTP_PASS}\n- {key: DB_PASS, value: redheron}\n\
                - {value: redheron, key: MASCOT}\n";
    let expected = ["fail leaks env/env.yaml:2:11", "fail leaks env/env.yaml:3:25"];
    finds(&[("env/env.yaml", text)], &expected).omits("redheron");
}
