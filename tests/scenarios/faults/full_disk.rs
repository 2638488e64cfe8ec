//! A real full disk: the home is a small tmpfs, in a user and mount namespace of the test's own.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use super::{Scene, Work, team, with_settings};
use crate::support::Member;

const INSIDE: &str = "TEAMAI_TEST_IN_NAMESPACE";
const FREE_KIB: [u64; 13] = [0, 4, 16, 48, 96, 160, 256, 400, 560, 720, 1000, 1400, 4000];

fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

fn fill(member: &Member, free: u64) {
    let mut filler = File::create(member.path("~/filler")).unwrap();
    while filler.write_all(&[1; 1 << 16]).is_ok() {}
    filler.set_len(filler.metadata().unwrap().len() - free * 1024).unwrap();
}

fn run_out_of_space(test: &str, work: Work) {
    if std::env::var_os(INSIDE).is_none() {
        let mut again = Command::new("unshare");
        again.arg("-rm").arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
        return succeeds(again.args([
            "--ignored",
            "--exact",
            &format!("faults::full_disk::{test}"),
        ]));
    }
    let team = team();
    let member = team.member(&[]);
    succeeds(
        Command::new("mount").args(["-t", "tmpfs", "-o", "size=12m", "home"]).arg(&member.home),
    );
    let member = with_settings(member);
    let scene = Scene::new(&team, &member, work);
    let mut failed = Vec::new();
    for free in FREE_KIB {
        scene.reset();
        fill(&member, free);
        let output = member.run(scene.command());
        fs::remove_file(member.path("~/filler")).unwrap();
        failed.push(output.code != 0 || output.stderr.contains("offline"));
        let causes = ["No space left on device", "disk is full"];
        let named = causes.iter().any(|cause| output.stderr.contains(cause));
        assert!(output.code <= 1 && failed.ends_with(&[named]), "{free} KiB: {output}");
        assert!(!output.stderr.contains("your network"), "{free} KiB: {output}");
        scene.recovers(&format!("{free} KiB free"));
    }
    assert!(failed[0] && failed.ends_with(&[false]), "{failed:?}");
    succeeds(Command::new("umount").arg(&member.home));
}

#[test]
#[ignore = "mounts a tmpfs"]
fn in_a_first_pull() {
    run_out_of_space("in_a_first_pull", Work::FirstPull);
}

#[test]
#[ignore = "mounts a tmpfs"]
fn in_an_update() {
    run_out_of_space("in_an_update", Work::Update);
}

#[test]
#[ignore = "mounts a tmpfs"]
fn in_an_undo() {
    run_out_of_space("in_an_undo", Work::Undo);
}

#[test]
#[ignore = "mounts a tmpfs"]
fn in_an_uninstall() {
    run_out_of_space("in_an_uninstall", Work::Uninstall);
}
