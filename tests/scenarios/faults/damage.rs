//! Damage to teamai's own ledger and clone, which a pull mends.

use std::fs;
use std::path::Path;

use super::{Scene, Work, assert_no_litter, copy, team, with_settings};
use crate::support::{Team, Tree, assert_same};

const LEDGER: &str = "~/.teamai/ledger.db";
const RULE: &str = "~/.claude/rules/a.md";
const PAGE: usize = 16_384;

#[test]
fn to_any_page_of_the_ledger() {
    let team = team();
    let member = with_settings(team.member(&["claude"]));
    let scene = Scene::new(&team, &member, Work::Update);
    scene.reset();
    let sound = fs::read(member.path(LEDGER)).unwrap();
    let mut rebuilt = 0;
    for page in 0..sound.len() / PAGE {
        scene.reset();
        let mut bytes = sound.clone();
        bytes[page * PAGE..][..PAGE].fill(7);
        member.write(LEDGER, bytes);
        let (pull, case) = (member.run(&["pull"]), format!("page {page}"));
        assert_eq!(pull.code, 0, "{case}: {pull}");
        rebuilt += usize::from(member.has("~/.teamai/ledger.damaged"));
        assert_same(&scene.new, &member.tree().delivered(), &case);
        member.run(&["uninstall", "--force"]).ok();
        assert!(!member.has(RULE) && !member.has("~/.teamai"), "{case}");
    }
    assert!(rebuilt > 5);
}

#[test]
fn to_a_text_in_the_ledger_never_reaches_a_file() {
    let team = Team::with(&[("rules/a.md", "The first wording.\n")]);
    let member = team.member(&["claude"]).joined();
    team.write("rules/a.md", "The second.\n").push();
    member.pull();
    let mut bytes = fs::read(member.path(LEDGER)).unwrap();
    while let Some(at) = bytes.windows(13).position(|it| it == b"first wording") {
        bytes[at] = b'X';
    }
    member.write(LEDGER, bytes);
    member.run(&["undo", "--yes"]).exits(1);
    assert_eq!(member.read(RULE), "The second.\n");
    member.pull().says("ledger.damaged");
    assert!(member.changes().is_empty());
}

fn rewrite(clone: &Path, ending: &str, change: fn(&[u8]) -> &[u8]) {
    let files = Tree::of(clone).0.into_keys();
    let files: Vec<_> = files.filter(|path| path.to_str().unwrap().ends_with(ending)).collect();
    assert!(!files.is_empty(), "{ending}");
    for path in files {
        let bytes = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        fs::write(path, change(&bytes)).unwrap();
    }
}

#[test]
fn to_the_clone() {
    let damages: [fn(&Path); 9] = [
        |clone| rewrite(clone, ".pack", |bytes| &bytes[..bytes.len() / 2]),
        |clone| rewrite(clone, ".idx", |bytes| &bytes[..100]),
        |clone| rewrite(clone, "refs/teamai/head", |_| b""),
        |clone| rewrite(clone, "/config", |_| b"[core\n"),
        |clone| rewrite(clone, "/HEAD", |_| b""),
        |clone| fs::remove_file(clone.join("refs/teamai/head")).unwrap(),
        |clone| fs::remove_dir_all(clone.join("objects/pack")).unwrap(),
        |clone| fs::remove_dir_all(clone.join("objects")).unwrap(),
        |clone| fs::write(clone.join("refs/teamai/head.lock"), "").unwrap(),
    ];
    let team = team();
    let member = with_settings(team.member(&["claude"]));
    let scene = Scene::new(&team, &member, Work::Update);
    let current = team.root.join("current");
    copy(&member, &member.home, &current);
    for (number, damage) in damages.into_iter().enumerate() {
        // With a newer commit to fetch, and without. Only the first meets a ref's lock.
        for behind in [true, false].into_iter().take(if number == 8 { 1 } else { 2 }) {
            if behind {
                scene.reset()
            } else {
                copy(&member, &current, &member.home)
            }
            let mut repos = member.path("~/.teamai/repos").read_dir().unwrap().flatten();
            damage(&repos.find(|entry| entry.path().is_dir()).unwrap().path());
            fs::remove_file(member.path("~/.claude/skills/s5/parts/1.md")).unwrap();
            let (pull, case) =
                (member.run(&["pull"]), format!("damage {number}, behind: {behind}"));
            assert!(pull.code == 0 && !pull.stderr.contains("offline"), "{case}: {pull}");
            assert_same(&scene.new, &member.tree().delivered(), &case);
            assert_no_litter(&member, &case);
        }
    }
}
