//! Joining, and what members send once they have joined.

use teamai_core::{Install, Network, Remote};
use teamai_knowledge::{Contribution, Credit, LearningQueue, Recalled};
use teamai_setup::Joining;

use crate::support::{Member, Says, Team, isolated};

const NETWORK: Network = Network::Unattended;

fn join(member: &Member, team: &Team) -> Install {
    let machine = &member.machine;
    let remote = Remote::parse(team.remote.to_str().unwrap(), machine).unwrap();
    let joining = Joining::start(machine, &remote, false, false).unwrap();
    joining.install.fetch(machine, NETWORK).unwrap();
    joining.save(machine).unwrap()
}

fn on_remote(team: &Team, words: &[&str]) -> String {
    team.git(&[&["--git-dir", team.remote.to_str().unwrap()], words].concat())
}

fn at_once(members: &[Member], work: impl Fn(usize, &Member) + Sync) {
    let work = &work;
    std::thread::scope(|all| {
        for (number, member) in members.iter().enumerate() {
            all.spawn(move || work(number, member));
        }
    });
}

#[test]
fn twenty_members_and_several_runs_of_one_publish_at_once() {
    isolated(|| {
        let team = Team::with(&[]);
        let mut members =
            Vec::from_iter((0..20).map(|n| team.member(&[]).with("USER", format!("m{n}"))));
        at_once(&members, |_, member| {
            let install = join(member, &team);
            teamai_setup::register_member(&install, &member.machine, NETWORK, "2026-01-01")
                .unwrap();
        });
        assert_eq!(on_remote(&team, &["ls-tree", "teamai-reports:members"]).lines().count(), 20);
        members.extend(vec![members[0].clone(); 5]);
        at_once(&members, |number, member| {
            let (machine, install, text) = (&member.machine, member.install(), number.to_string());
            let learning =
                Contribution::default().prepare(machine, &install, text.as_bytes()).unwrap();
            let file = LearningQueue::of(&install).add(&learning).unwrap();
            assert_eq!(LearningQueue::of(&install).send(machine, NETWORK).failed, None);
            assert!(!file.exists());
        });
        assert_eq!(
            on_remote(&team, &["ls-tree", "teamai-learnings:learnings"]).lines().count(),
            25
        );
    });
}

#[test]
fn many_runs_on_two_machines_lose_and_repeat_no_vote() {
    isolated(|| {
        let team = Team::with(&[]);
        let machines = [team.member(&[]).joined(), team.member(&[]).joined()];
        at_once(&Vec::from_iter(machines.iter().cycle().take(8).cloned()), |number, member| {
            let install = member.fetch();
            let credit = Credit::of(&member.machine, &install);
            let hit = Recalled::new("docs", "a", &member.path("a.md"));
            credit.recalled(&number.to_string(), None, &[hit]).unwrap();
            credit.vote("a", true).unwrap();
            credit.send(NETWORK).unwrap();
        });
        let file = on_remote(&team, &["show", "teamai-reports:votes/ana.yaml"]);
        file.says("recalled_count: 8\n").says("upvoted_count: 8\n");
    });
}

#[test]
fn votes_do_not_follow_a_member_to_another_team() {
    isolated(|| {
        let (first, second) = (Team::with(&[]), Team::with(&[]));
        let member = first.member(&[]).with("USER", "ana");
        Credit::of(&member.machine, &join(&member, &first)).vote("a", true).unwrap();
        let totals = |team: &Team| {
            let install = join(&member, team);
            let credit = Credit::of(&member.machine, &install);
            credit.send(NETWORK).unwrap();
            credit.totals()
        };
        assert!(totals(&second).is_empty());
        assert_eq!(totals(&first)["a"], 1);
        on_remote(&first, &["show", "teamai-reports:votes/ana.yaml"]).says("upvoted_count: 1\n");
    });
}
