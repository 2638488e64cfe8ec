//! Files in another encoding or with tabs are named, and empty ones are no fault.

use teamai_schemas::{read_article, read_member_aliases, read_member_profiles, read_yaml};

use crate::repo::*;
use crate::validate::Findings;

type Save = fn(&str) -> Vec<u8>;

/// Each way to save a text, with the word that a refusal of it must hold.
const FORMS: &[(&str, Save)] = &[
    ("byte order mark", |text| format!("\u{feff}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("UTF-16", |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
    ("UTF-16", |text| utf16(&text.replace('\n', "\r\n"), u16::to_be_bytes)),
    ("tab", |text| text.replace("\n  ", "\n\t").into()),
    ("UTF-8", |text| text.chars().map(|c| c as u8).collect()),
];

const GATEWAY: &str = "profiles:\n  - id: office\n    name: Café\n    base_url: https://a.invalid\n    \
    model_groups: [{protocols: [anthropic], models: [m]}]\n";

const FILES: &[(&str, &str)] = &[
    ("teamai.yaml", "team: Café\nsharing:\n  recall: {enabled: true}\n"),
    ("manifest/roles.yaml", "roles:\n  - {id: web, description: Café}\n"),
    ("manifest/projects.yaml", "projects:\n  - {id: app, name: Café}\n"),
    ("tags.yaml", "skills:\n  other: [café]\n"),
    ("env/env.yaml", "variables:\n  - {key: A, value: café}\n"),
    ("env/secrets.yaml", "secrets:\n  - {key: B, description: Café}\n"),
    ("hooks/hooks.yaml", "hooks:\n  - {id: a, event: Stop, command: café}\n"),
    ("mcp/mcp.yaml", "servers:\n  - {name: a, transport: stdio, command: café}\n"),
    ("permissions/permissions.yaml", "deny:\n  - Bash(café)\n"),
    ("models/aliases.yaml", "# Café\naliases:\n  fast: {claude: haiku}\n"),
    ("models/models.yaml", GATEWAY),
    ("agents/a.yaml", "name: a\ndescription: Café\ninstructions: i\ntools:\n  - Read\n"),
    ("agents/fast.md", "---\ndescription: Café\nmodel: fast\ntools:\n  - Read\n---\nGo.\n"),
    ("rules/café au lait.md", "---\npaths:\n  - a\n---\nCafé.\n"),
];

fn is_refused(form: &str) -> bool {
    ["tab", "UTF-8"].contains(&form)
}

#[test]
fn a_team_file_reads_the_same_or_is_named_with_the_cause() {
    for (path, text) in FILES {
        let clean = one(path, text);
        assert_clean(&clean);
        for &(form, save) in FORMS {
            let team = one(path, save(text));
            if is_refused(form) {
                Findings(team.problems).fails(path, form);
            } else {
                assert_eq!(format!("{team:?}"), format!("{clean:?}"), "{form}");
            }
        }
    }
}

#[test]
fn so_does_a_members_own_file() {
    for &(form, save) in FORMS {
        let text = save("# Café\naliases:\n  fast: {claude: opus}\n");
        let (aliases, mut problems) = read_member_aliases("aliases.yaml", &text);
        let (profiles, more) = read_member_profiles("models.yaml", &save(GATEWAY));
        let config = read_yaml::<serde_json::Value>("config.yaml", &save("a:\n  - é\n"));
        problems.extend(more.into_iter().chain(config.clone().err().map(|it| *it)));
        if is_refused(form) {
            Findings(problems).fails("aliases", form).fails("models", form).fails("config", form);
        } else {
            assert_eq!((aliases.len(), profiles.len(), problems.len()), (1, 1, 0), "{form}");
            assert_eq!(config.unwrap()["a"][0], "é");
        }
    }
}

#[test]
fn search_finds_the_words_of_a_text_in_any_encoding() {
    let text = "---\ntitle: Zebra\n---\nCafé\n";
    let unmarked = utf16(text, u16::to_le_bytes).split_off(2);
    for bytes in FORMS.iter().map(|(_, save)| save(text)).chain([unmarked]) {
        assert_eq!(read_article("learnings/a.md", &bytes).title.as_deref(), Some("Zebra"));
    }
}

#[test]
fn an_empty_list_is_no_fault_and_an_empty_resource_is_named() {
    let lists = [
        "tags",
        "env/env",
        "env/secrets",
        "hooks/hooks",
        "mcp/mcp",
        "models/aliases",
        "models/models",
        "permissions/permissions",
    ];
    for text in ["", "\u{feff}", "# To do\r\n", "---\n"] {
        lists.iter().for_each(|name| assert_clean(&one(&format!("{name}.yaml"), text)));
        Findings(one("agents/a.yaml", text).problems).fails("agents/a.yaml", "must be a mapping");
    }
}
