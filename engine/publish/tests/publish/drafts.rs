//! Drafts, as the team's file moves on.

use serde_json::json;
use teamai_base::Error;
use teamai_documents::{Entry, Select};
use teamai_publish::{Draft, Drafts};

use crate::support::{Member, Says, Team, isolated};

const ENV: &str = "# For everyone.\nvariables:\n  # Staging.\n  - key: API\n    value: 'old' # not prod\n\n  - {key: REGION, value: eu}\n";
const FILE: &str = "env/env.yaml";

fn joined() -> (Team, Member) {
    let team = Team::with(&[(FILE, ENV)]);
    let member = team.member(&[]).joined();
    (team, member)
}

fn set(member: &Member, key: &str, value: &str) -> Result<(), Error> {
    let select = Select::Field { key: "key".into(), value: key.into() };
    let entry = Entry::Item { array: vec!["variables".into()], group: None, select, front: false };
    let entries = vec![(entry, Some(json!({"key": key, "value": value})))];
    Drafts::of(&member.install()).edit_yaml(FILE, false, |_| Ok(entries)).map(drop)
}

fn draft(member: &Member) -> Option<Draft> {
    Drafts::of(&member.fetch()).list().unwrap().pop()
}

#[test]
fn a_draft_follows_the_team_and_goes_once_it_is_taken_in() {
    isolated(|| {
        let (team, member) = joined();
        let text = |more: &[(&str, &str)]| {
            let lines =
                more.iter().map(|(key, value)| format!("  - key: {key}\n    value: {value}\n"));
            ENV.to_owned() + &lines.collect::<String>()
        };
        let with = |more: &[(&str, &str)]| team.write(FILE, text(more)).push();
        let drafted = || {
            let draft = draft(&member).unwrap();
            assert_eq!(draft.conflict, None);
            String::from_utf8(draft.content.unwrap()).unwrap()
        };
        set(&member, "MINE", "a").unwrap();
        set(&member, "LATER", "b").unwrap();
        with(&[("THEIRS", "t")]);
        assert_eq!(drafted(), text(&[("THEIRS", "t"), ("MINE", "a"), ("LATER", "b")]));

        // Taken in and changed again, both between two fetches.
        with(&[("THEIRS", "t"), ("MINE", "a")]);
        with(&[("THEIRS", "t"), ("MINE", "changed")]);
        assert_eq!(drafted(), text(&[("THEIRS", "t"), ("MINE", "changed"), ("LATER", "b")]));

        with(&[("LATER", "'b'"), ("THEIRS", "t")]);
        assert!(draft(&member).is_none());
        Drafts::of(&member.install()).discard(&[]).unwrap();
        assert!(!member.has("~/.teamai/drafts"));
    });
}

#[test]
fn a_damaged_or_newer_file_of_drafts_is_named_and_left_alone() {
    isolated(|| {
        let (_team, member) = joined();
        let file = Drafts::of(&member.install()).file();
        let file = file.to_str().unwrap();
        for (text, words) in [
            ("{\n\"files\":", ".json:2: your drafts cannot be read"),
            ("{\"format_version\":2}", "newer teamai"),
        ] {
            member.write(file, text);
            set(&member, "A", "1").unwrap_err().says(words);
            assert_eq!(member.read(file), text);
        }
    });
}
