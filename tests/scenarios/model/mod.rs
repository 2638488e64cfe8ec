//! Plays random histories of one team and one member, and checks the promises after each command.
//!
//! `TEAMAI_MODEL_SEEDS=100..200`, or one number, picks the histories. With `TEAMAI_MODEL_KEEP` set,
//! the folder of one that fails stays. The crashes need a debug build.
#![cfg(debug_assertions)]

mod acts;
mod commands;
mod dice;
mod oracle;
mod pieces;
mod repo;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use self::dice::Dice;
use self::repo::{ROLES, Repo};
use crate::machines::Caseless;
use crate::support::{Member, TOOLS, Team, Tree, assert_same};

const ROUNDS: usize = 12;

/// One history, as far as it has been played.
struct World {
    /// Set if the home is on a disk that ignores case. It comes first, so that it goes first.
    disk: Option<Caseless>,
    /// The homes that were copied, as they were left.
    originals: Vec<(PathBuf, Tree)>,
    dice: Dice,
    steps: Vec<String>,
    team: Team,
    repo: Repo,
    member: Member,
    tools: Vec<&'static str>,
    role: &'static str,
    /// The pieces that have been the member's at some time, and the names of such skills.
    touched: BTreeSet<String>,
    /// Whether every copy stems from the last pull, with the present role and history.
    in_step: bool,
    /// Whether the ledger was lost and no pull has rebuilt it yet.
    lost: bool,
    ever_lost: bool,
    /// Whether a tool was installed, which moves skills between the folders that tools share.
    more_tools: bool,
}

impl World {
    fn new(seed: u64, ignores_case: bool) -> Self {
        let mut dice = Dice::new(seed);
        let mut tools: Vec<_> = TOOLS.into_iter().filter(|_| dice.chance(45)).collect();
        if tools.is_empty() {
            tools.push("claude");
        }
        let (role, team) = (dice.pick(&ROLES).0, Team::empty());
        let (home, in_workspace) = (team.member(&tools), seed % 2 == 1);
        let disk = ignores_case.then(|| Caseless::over(&home.home));
        let member = if in_workspace { home.in_project("app") } else { home };
        let steps = vec![format!("{tools:?}, role {role}, in a workspace: {in_workspace}")];
        let (repo, touched, originals) = Default::default();
        Self {
            disk,
            originals,
            dice,
            steps,
            team,
            repo,
            member,
            tools,
            role,
            touched,
            in_step: true,
            lost: false,
            ever_lost: false,
            more_tools: false,
        }
    }

    fn play(&mut self) {
        for _ in 0..16 {
            self.steps.extend(self.repo.add(&mut self.dice));
        }
        self.repo.publish(&self.team);
        (0..self.dice.below(3)).for_each(|_| self.act());
        self.member.join(&["--role", self.role, "--no-apply"]).ok();
        for _ in 0..ROUNDS {
            self.command();
            (0..self.dice.below(4)).for_each(|_| self.act());
            if self.dice.chance(75) {
                self.commit();
            }
            if self.dice.chance(10) {
                self.change_role();
            }
            if self.dice.chance(6) {
                self.lose_ledger();
            }
            if self.dice.chance(20) && self.disk.is_none() {
                self.move_house();
            }
        }
        self.uninstall();
        self.originals
            .iter()
            .for_each(|(home, tree)| assert_same(tree, &Tree::of(home), "a copied home"));
    }

    fn commit(&mut self) {
        // Both sides changing one resource is where the work is.
        let mut edited = pieces::pieces(&self.member, &pieces::snapshot(&self.member));
        edited.retain(|_, text| text.contains(pieces::EDIT));
        let contested: Vec<_> = edited.keys().filter_map(|key| pieces::name_in(key)).collect();
        for _ in 0..=self.dice.below(5) {
            self.steps.extend(self.repo.change(&mut self.dice, &contested));
        }
        if self.dice.chance(8) && self.team.git(&["rev-list", "--count", "HEAD"]) != "1" {
            self.team.git(&["reset", "--soft", "HEAD~"]);
            self.steps.push("team: forces this in the place of its last commit".into());
            self.in_step = false;
        }
        self.repo.publish(&self.team);
    }
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(asked) = std::env::var("TEAMAI_MODEL_SEEDS") else { return usual };
    let number = |text: &str| text.parse::<u64>().expect("TEAMAI_MODEL_SEEDS is N or FROM..TO");
    match asked.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(&asked)..number(&asked) + 1,
    }
}

#[test]
fn random_histories_keep_every_promise() {
    play_all(0..4, false);
}

#[test]
#[ignore = "needs FUSE"]
fn so_do_those_on_a_disk_that_ignores_case() {
    play_all(4..5, true);
}

fn play_all(usual: Range<u64>, ignores_case: bool) {
    let fails = |seed: &u64| {
        let mut world = World::new(*seed, ignores_case);
        let failed = catch_unwind(AssertUnwindSafe(|| world.play())).is_err();
        if failed {
            eprintln!("TEAMAI_MODEL_SEEDS={seed} failed after:\n  {}", world.steps.join("\n  "));
            if std::env::var_os("TEAMAI_MODEL_KEEP").is_some() {
                eprintln!("Its files stay in {}", world.team.root.display());
                std::mem::forget(world);
            }
        }
        failed
    };
    let failed: Vec<u64> = seeds(usual).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
