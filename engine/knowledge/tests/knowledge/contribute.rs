//! Learnings: how they are checked, filled in, named and sent.

use serde_json::json;
use teamai_base::Error;
use teamai_core::Network;
use teamai_knowledge::{Contribution, Learning, LearningQueue};

use crate::support::{Member, Says, Team, isolated};

const BRANCH: &str = "teamai-learnings";

const PROJECTS: &str = "version: 1\nprojects:\n  - {id: atlas, resources: {learnings: [atlas]}}\n  - {id: shop, resources: {learnings: [shop]}}\n";

fn on_remote(team: &Team, words: &[&str]) -> String {
    team.git(
        &[&["-c", "core.quotePath=false", "-C", team.remote.to_str().unwrap()], words].concat(),
    )
}

/// The names under `learnings/` on the branch.
fn published(team: &Team) -> Vec<String> {
    if on_remote(team, &["branch", "--list", BRANCH]).is_empty() {
        return Vec::new();
    }
    let listed = on_remote(team, &["ls-tree", "-r", "--name-only", BRANCH]);
    listed.lines().filter_map(|path| path.strip_prefix("learnings/")).map(str::to_owned).collect()
}

fn note() -> Contribution {
    Contribution { origin: "note.md".into(), date: "DATE".into(), ..Contribution::default() }
}

fn relating(pairs: &[(&str, &str)]) -> Contribution {
    let related = pairs.iter().map(|(name, to)| (name.to_string(), to.to_string())).collect();
    Contribution { related, ..note() }
}

fn prepare(member: &Member, text: impl AsRef<[u8]>, how: &Contribution) -> Result<Learning, Error> {
    how.prepare(&member.machine, &member.install(), text.as_ref())
}

fn planned(member: &Member, text: impl AsRef<[u8]>, how: &Contribution) -> String {
    prepare(member, text, how).unwrap().text
}

#[test]
fn frontmatter_is_added_to_and_never_rewritten() {
    isolated(|| {
        let team = Team::with(&[]);
        let member = team.member(&[]).joined();
        let filled = "author: \"ana\"\ndate: \"DATE\"\n";
        assert_eq!(
            planned(&member, "# Slow builds\n\nCache.\n", &note()),
            format!("---\ntitle: \"Slow builds\"\n{filled}---\n\n# Slow builds\n\nCache.\n")
        );
        let loose = "---\n# mine\ntitle: Fails when: cold\nTags: a, b\n";
        assert_eq!(
            planned(
                &member,
                format!("{loose}---\nBody\n---\nMore"),
                &Contribution { title: Some("Other".into()), ..note() }
            ),
            format!("{loose}{filled}---\nBody\n---\nMore")
        );
        let related = relating(&[("supersedes", "docs/b.md"), ("REFERENCES", "skills/x")]);
        let text =
            planned(&member, "---\nrelated:\n  # why\n  Supersedes: docs/a\n---\nB\n", &related);
        let (fields, _) = teamai_schemas::read_markdown("", text.as_bytes()).unwrap();
        let both = json!({"Supersedes": ["docs/a", "docs/b.md"], "REFERENCES": "skills/x"});
        assert!(fields["related"] == both && text.contains("  # why\n"), "{text}");
        assert!(planned(&member, "---\n{title: T}\n---\nB\n", &note()).contains("author"));

        let broken = "---\ntitle: T\nNever closed.\n";
        assert_eq!(planned(&member, broken, &note()), broken);
        prepare(&member, broken, &related).unwrap_err().says("cannot add `related`");
        assert!(published(&team).is_empty() && !member.has("~/.teamai/unpublished"));
    });
}

#[test]
fn files_as_people_save_them() {
    isolated(|| {
        let team = Team::with(&[]);
        let member = team.member(&[]).joined();
        let clean = "---\ntitle: 缓存\n---\nWarm it.\n";
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [windows.as_bytes(), &utf16] {
            assert_eq!(planned(&member, bytes, &note()), planned(&member, clean, &note()));
        }
        for empty in ["", "\u{feff} \r\n", "---\n---\n"] {
            prepare(&member, empty, &note()).unwrap_err().says("note.md is empty");
        }
        prepare(&member, b"\x89PNG\0", &note()).unwrap_err().says("not valid UTF-8");
    });
}

#[test]
fn a_bad_relation_only_warns() {
    isolated(|| {
        let team = Team::with(&[]);
        let member = team.member(&[]).joined();
        let text = "---\nrelated:\n  SUPERSEDES: rules/style\n---\nB\n";
        let problems =
            prepare(&member, text, &relating(&[("REFERENCE", "docs/a")])).unwrap().problems;
        assert!(problems.iter().all(|problem| !problem.is_error()));
        let said: String = problems.iter().map(|it| format!("{it}: {}\n", it.help)).collect();
        said.says("note.md:3").says("only a rule can supersede").says("REFERENCES");
    });
}

#[test]
fn it_goes_to_the_only_active_namespace() {
    isolated(|| {
        let team = Team::with(&[("manifest/projects.yaml", PROJECTS)]);
        let [one, both] = [json!(["atlas"]), json!(["atlas", "shop"])]
            .map(|ids| team.member(&[]).in_project("app").joined_with(json!({"projects": ids})));
        let folder = |member: &Member, named: Option<&str>| {
            let how = Contribution { namespace: named.map(str::to_owned), ..note() };
            prepare(member, "Text.\n", &how)
                .map(|it| it.name.split("session-notes").next().unwrap().to_owned())
        };
        assert_eq!(folder(&one, None).unwrap(), "atlas/");
        assert_eq!(folder(&one, Some("")).unwrap(), "");
        assert_eq!(folder(&one, Some("shop")).unwrap(), "shop/");
        assert_eq!(folder(&both, None).unwrap(), "");
        folder(&one, Some("atlsa")).unwrap_err().fix().says("`atlas`?");
        folder(&one, Some("../x")).unwrap_err();

        team.write("manifest/projects.yaml", "projects: [").push();
        both.fetch();
        folder(&both, None).unwrap_err().says("cannot tell whom");
    });
}

#[test]
fn learnings_that_are_queued_at_once_under_one_name_are_all_sent() {
    isolated(|| {
        let team = Team::with(&[]);
        let member = team.member(&[]).joined();
        let install = member.install();
        std::thread::scope(|all| {
            for number in 0..8 {
                let learning = Learning {
                    name: "a.md".into(),
                    text: format!("{number}\n"),
                    problems: Vec::new(),
                };
                let queue = LearningQueue::of(&install);
                all.spawn(move || queue.add(&learning).unwrap());
            }
        });
        let queue = LearningQueue::of(&install);
        assert_eq!(queue.send(&member.machine, Network::Unattended).published.len(), 8);
        assert_eq!(published(&team).len(), 8);
        queue.tidy();
        assert!(!member.has("~/.teamai/unpublished"));
    });
}
