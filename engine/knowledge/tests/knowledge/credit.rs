//! How votes reach `teamai-reports`.

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::Network;
use teamai_knowledge::Credit;

use crate::support::{Member, Says, Team, isolated};

const ID: &str = "ops/failover";

fn team() -> Team {
    Team::with(&[
        ("docs/ops/failover.md", "# Database failover\n\nPromote the standby first.\n"),
        ("docs/tiles.md", "# Tile cache\n\nWarm it slowly.\n"),
    ])
}

fn on_remote(team: &Team, arguments: &[&str]) -> String {
    team.git(&[&["--git-dir", team.remote.to_str().unwrap()], arguments].concat())
}

fn published(team: &Team, path: &str) -> Value {
    serde_yaml::from_str(&on_remote(team, &["show", &format!("teamai-reports:{path}")])).unwrap()
}

/// Ana's published recalls and upvotes of the failover doc.
fn counts(team: &Team) -> [i64; 2] {
    let entry = &published(team, "votes/ana.yaml")["votes"][ID];
    ["recalled_count", "upvoted_count"].map(|key| entry[key].as_i64().unwrap())
}

/// The doc's votes from the whole team, with the member's unsent ones.
fn votes(member: &Member) -> i64 {
    Credit::of(&member.machine, &member.install()).totals()[ID]
}

fn upvote(member: &Member) {
    Credit::of(&member.machine, &member.install()).vote(ID, true).unwrap();
}

fn send(member: &Member) -> Result<(), Error> {
    Credit::of(&member.machine, &member.fetch()).send(Network::Unattended)
}

#[test]
fn the_npm_releases_votes_are_counted_and_its_unsent_ones_sent_once() {
    isolated(|| {
        let team = team();
        let entry = |count| {
            format!("version: 2\nvotes:\n  {ID}: {{recalled_count: 9, upvoted_count: {count}}}\n")
        };
        team.write("votes/kai.yaml", entry(4)).write("votes/broken.yaml", "votes: [");
        team.write("votes/old.yaml", format!("votes:\n  {ID}: {{at: 2026-01-01T00:00:00Z}}\n"))
            .push();
        let member = team.member(&[]).joined();
        let deltas = format!("deltas:\n  {ID}: {{recalled_delta: 3, upvoted_delta: 2}}\n");
        member.write(".teamai/votes/ana.yaml", entry(7) + &deltas);
        assert_eq!(votes(&member), 6);
        for _ in 0..2 {
            send(&member).unwrap();
            assert_eq!((counts(&team), votes(&member)), ([3, 2], 6));
        }
    });
}

#[test]
fn a_broken_file_on_the_branch_is_left_alone_and_the_votes_wait() {
    isolated(|| {
        let team = team();
        let member = team.member(&[]).joined();
        let remote = team.remote.to_str().unwrap();
        team.git(&["switch", "--quiet", "--orphan", "reports"]);
        let put = |text: &str| {
            team.write("votes/ana.yaml", text).git(&["add", "--all"]);
            team.git(&["commit", "--quiet", "--message", "Edit"]);
            team.git(&["push", "--quiet", remote, "HEAD:refs/heads/teamai-reports"]);
        };
        put("votes: [\n");
        upvote(&member);
        send(&member).unwrap_err().says("votes/ana.yaml");
        put(&format!("votes:\n  {ID}: {{at: 2026-01-01T00:00:00Z}}\n"));
        send(&member).unwrap();
        assert_eq!(counts(&team), [1, 1]);
    });
}

#[test]
fn a_username_cannot_leave_its_folder() {
    isolated(|| {
        let team = team();
        let member = team.member(&[]).joined_with(json!({"username": "../members/ana"}));
        upvote(&member);
        send(&member).unwrap();
        assert_eq!(
            published(&team, "votes/%2E.%2Fmembers%2Fana.yaml")["votes"][ID]["upvoted_count"],
            1
        );
    });
}
