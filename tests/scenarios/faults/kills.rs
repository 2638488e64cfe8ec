//! Real `kill -9`.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use super::{Scene, Work, assert_no_litter, processes, publish, seeded, team, with_settings};
use crate::remotes::{SSH, over_ssh};
use crate::support::eventually;

const MOMENTS: u64 = 20;

/// Kills the command once in each twentieth of the time that it takes.
fn kill(work: Work) {
    let team = team();
    let member = with_settings(team.member(&["claude", "codex"]));
    let scene = Scene::new(&team, &member, work);
    let mut killed = 0;
    for (slice, random) in (0..MOMENTS).zip(seeded(work as u64)) {
        scene.reset();
        let share = (slice as f64 + (random % 100) as f64 / 100.0) / MOMENTS as f64;
        let mut child = member.command(scene.command()).spawn().unwrap();
        std::thread::sleep(scene.took.mul_f64(share));
        child.kill().unwrap();
        killed += usize::from(child.wait_with_output().unwrap().status.signal() == Some(9));
        eventually("the end of git", || processes(&member) == 0);
        scene.recovers(&format!("killed at {share:.3}"));
    }
    assert!(killed > 0);
}

#[test]
fn in_a_first_pull() {
    kill(Work::FirstPull);
}

#[test]
fn in_an_update() {
    kill(Work::Update);
}

#[test]
fn in_an_undo() {
    kill(Work::Undo);
}

#[test]
fn in_an_uninstall() {
    kill(Work::Uninstall);
}

/// Passes on as many bytes as `~/cut` says. Then it kills teamai, and git's process group.
const CUTTING: &str = r#"if [ -e ~/cut ]; then
  for last; do :; done
  sh -c "$last" | {
    dd bs=1 count="$(cat ~/cut)" 2>/dev/null
    sleep 0.3
    until [ -s ~/pid ]; do sleep 0.1; done
    kill -9 "$(cat ~/pid)" 0
  }
fi
"#;

#[test]
fn together_with_git_while_a_pack_arrives() {
    let team = team();
    let member = over_ssh(&team, &format!("{CUTTING}{SSH}")).joined();
    let mut left_a_pack = false;
    for (version, random) in (2..8).zip(seeded(7)) {
        publish(&team, version);
        if version % 2 == 0 {
            std::fs::remove_dir_all(member.path("~/.teamai/repos")).unwrap();
        }
        member.write("~/pid", "");
        member.write("~/cut", (10_000 + random % 25_000).to_string());
        let child = member.command(&["pull"]).process_group(0).spawn().unwrap();
        member.write("~/pid", child.id().to_string());
        assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(9));
        eventually("the end of git", || processes(&member) == 0);
        left_a_pack |=
            member.tree().0.keys().any(|path| path.to_str().unwrap().contains("tmp_pack"));

        std::fs::remove_file(member.path("~/cut")).unwrap();
        member.pull().omits("offline");
        assert_eq!(member.read("~/.claude/rules/a.md"), format!("v{version}\n"));
        assert_no_litter(&member, &format!("version {version}"));
    }
    assert!(left_a_pack);
}
