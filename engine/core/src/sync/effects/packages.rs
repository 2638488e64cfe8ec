//! The packages that a team declares, which of them this machine lacks, and which it has dropped.

use std::path::PathBuf;

use serde::Serialize;
use teamai_base::{Error, Machine, Result, disk};
use teamai_plans::{Effect, EffectState, Plan, Target};
use teamai_schemas::{About, Address, Body, Kind, Package, Problem, Team};

use super::fingerprint;
use super::installer::{MARKETPLACES, PackageJob, claude_file, read_json};
use super::lock::{InstalledPackage, LOCK_FILE, PackageLock};
use crate::install::{Install, masking_gate};
use crate::sync::pull::target;

/// The marketplace that needs no introduction, and its repo.
const OFFICIAL: (&str, &str) = ("claude-plugins-official", "anthropics/claude-plugins-official");

/// Finds and installs the packages that one install's team declares.
pub struct Packages<'a> {
    machine: &'a Machine,
    install: &'a Install,
}

/// A package of the team's, and where this machine stands with it.
#[derive(Clone, Debug, Serialize)]
pub struct Declared {
    pub resource: Address,
    #[serde(skip)]
    pub package: Package,
    /// The project that it goes into, unless it is for the whole machine.
    pub directory: Option<PathBuf>,
    pub installed: bool,
    /// The version that was installed.
    pub version: Option<String>,
}

/// A plan of effects alone, together with what it takes to run them.
pub struct Installation {
    pub plan: Plan,
    /// One for each effect.
    jobs: Vec<PackageJob>,
}

impl<'a> Packages<'a> {
    pub fn of(machine: &'a Machine, install: &'a Install) -> Self {
        Self { machine, install }
    }

    /// The errors in the team's declarations.
    pub fn problems(team: &Team) -> Vec<Problem> {
        let concerned = |problem: &&Problem| match &problem.about {
            About::Resource { address, .. } => address.kind() == Kind::Package,
            _ => holds_all(problem),
        };
        team.problems.iter().filter(concerned).cloned().collect()
    }

    pub fn list(&self, team: &Team) -> Result<Vec<Declared>> {
        let lock = PackageLock::read(&self.lock_file())?;
        let declared = |job: PackageJob| {
            let record = job.installed(&lock);
            let (installed, version) = (record.is_some(), record.and_then(|it| it.version.clone()));
            let PackageJob { address: resource, package, project: directory, .. } = job;
            Declared { resource, package, directory, installed, version }
        };
        Ok(self.jobs(team).into_iter().map(declared).collect())
    }

    /// Plans to install what `team` declares and this machine lacks. With `only`, it is about
    /// those packages, and the first of them is installed even if it is there.
    pub fn plan(&self, team: &Team, only: Option<&[Address]>) -> Result<Installation> {
        if !self.install.agreed() {
            let message = "you have not joined this repo's team, so nothing is installed for it";
            return Err(Error::refused(message, "Run `teamai init .` first."));
        }
        let lock = PackageLock::read(&self.lock_file())?;
        let jobs = match only {
            None => self.due(team, &lock, self.install.config.serves("claude")),
            Some(only) => {
                let is_due = |job: &PackageJob| {
                    only.first() == Some(&job.address)
                        || only.contains(&job.address) && job.installed(&lock).is_none()
                };
                self.jobs(team).into_iter().filter(is_due).collect()
            }
        };

        let mut programs: Vec<String> = jobs.iter().map(|job| job.command[0].clone()).collect();
        programs.dedup();
        let target = target(self.machine, self.install, &team.settings.name);
        let target = Target { commit: self.install.last_fetched(), tools: programs, ..target };
        let mut plan =
            Plan::new(target, Vec::new(), fingerprint(jobs.iter().map(|job| job.declared().0)));
        plan.problems = if only.is_none() { Self::problems(team) } else { Vec::new() };
        for job in &jobs {
            let mut effect = job.effect();
            if let Some(why) = job.obstacle(self.machine) {
                effect.set(EffectState::Held, why);
            } else if !job.removes
                && job.is_for_claude()
                && lock.of(&job.address, &job.project).is_some()
                && job.claude_entry(self.machine).is_some()
            {
                effect.set(EffectState::Planned, "takes the place of the one that is installed");
            }
            plan.effects.push(effect);
        }
        Ok(Installation { plan, jobs })
    }

    /// Runs each planned effect, whatever became of the others, and returns the plan with the outcomes.
    pub fn install(&self, installation: Installation, starting: impl Fn(&Effect)) -> Result<Plan> {
        let Installation { mut plan, jobs } = installation;
        let mut lacking = Vec::new();
        for (effect, job) in plan.effects.iter_mut().zip(&jobs) {
            let market = job.marketplace();
            match effect.state {
                EffectState::Planned
                    if job.removes
                        && job.is_marketplace()
                        && job.plugins_in_use(self.machine) > 0 =>
                {
                    effect.set(EffectState::Held, "a plugin from it is still installed");
                }
                EffectState::Planned if !job.removes && lacking.contains(&market) => {
                    effect.set(EffectState::Held, "its marketplace could not be added");
                }
                EffectState::Planned => {
                    starting(effect);
                    self.run(job, effect)?;
                }
                _ => {}
            }
            if job.is_marketplace() && effect.state != EffectState::Done {
                lacking.push(market);
            }
        }
        Ok(plan)
    }

    /// The repo of a marketplace that teammates could add too: the official one, or one that the
    /// member's Claude Code has from git. With it comes the branch or tag.
    pub fn marketplace(&self, name: &str) -> Option<(String, Option<String>)> {
        let known = read_json(&claude_file(self.machine, MARKETPLACES)).unwrap_or_default();
        let field = |key: &str| known[name]["source"][key].as_str().map(str::to_owned);
        let official = || (name == OFFICIAL.0).then(|| OFFICIAL.1.to_owned());
        Some((field("repo").or_else(|| field("url")).or_else(official)?, field("ref")))
    }

    /// What is worth a hint: due, and of use here. It starts no process.
    pub fn missing(&self, team: &Team, has_claude: bool) -> Vec<Effect> {
        let Ok(lock) = PackageLock::read(&self.lock_file()) else { return Vec::new() };
        let jobs = self.due(team, &lock, has_claude);
        jobs.iter().filter(|job| !job.lacks_manifest()).map(PackageJob::effect).collect()
    }

    /// What is to be removed, and then what is to be installed.
    fn due(&self, team: &Team, lock: &PackageLock, with_claude: bool) -> Vec<PackageJob> {
        let declared = self.jobs(team);
        // A declaration that cannot be read drops nothing.
        let is_sound =
            !Self::problems(team).iter().any(Problem::is_error) && team.settings.opt_outs.is_some();
        let is_dropped = |record: &&InstalledPackage| {
            let is_same = |job: &PackageJob| {
                job.address == record.package && job.project.is_some() == record.project.is_some()
            };
            is_sound && !declared.iter().any(is_same)
        };
        let (mut markets, mut jobs): (Vec<_>, Vec<_>) = lock
            .installed
            .iter()
            .filter(is_dropped)
            .filter_map(PackageJob::removal)
            .partition(PackageJob::is_marketplace);
        // A marketplace stays for the sake of the member's own plugins from it.
        markets.retain(|market| {
            market.plugins_in_use(self.machine)
                <= jobs.iter().filter(|it| it.marketplace() == market.marketplace()).count()
        });
        jobs.append(&mut markets);

        let mut moved = Vec::new();
        for job in declared {
            let (is_missing, market) =
                (job.installed(lock).is_none(), job.marketplace().map(str::to_owned));
            if is_missing && job.is_marketplace() && lock.of(&job.address, &None).is_some() {
                moved.push(market.clone());
            }
            jobs.extend((is_missing || moved.contains(&market)).then_some(job));
        }
        jobs.retain(|job| with_claude || !job.is_for_claude());
        jobs
    }

    fn run(&self, job: &PackageJob, effect: &mut Effect) -> Result<()> {
        let lock = PackageLock::read(&self.lock_file())?;
        let earlier = lock.of(&job.address, &job.project).filter(|_| !job.removes);
        let was_there =
            job.claude_entry(self.machine).is_some() && earlier.is_none_or(|it| it.was_there);
        let program = &job.command[0];
        let output = match job.run(self.machine, earlier.is_some()) {
            Ok(output) => output,
            Err(error) => {
                effect.set(EffectState::Failed, format!("cannot start `{program}`: {error}"));
                return Ok(());
            }
        };
        let printed = [output.stdout, output.stderr].join(&b'\n');
        effect.printed(&String::from_utf8_lossy(&printed), &masking_gate(self.machine));
        if !output.status.success() {
            effect.set(EffectState::Failed, format!("`{program}` failed ({})", output.status));
            return Ok(());
        }
        let record = job.record(self.machine, was_there);
        let detail = match (record.version.as_deref(), job.wanted_plugin_version()) {
            (Some(got), Some(wanted)) if got != wanted => format!(
                "version {got}, though the team asks for {wanted}; that is what its marketplace has"
            ),
            (got, _) => got.map(|got| format!("version {got}")).unwrap_or_default(),
        };
        effect.set(EffectState::Done, detail);
        let _lock = disk::lock(&self.machine.data().join("lock"), || {})?;
        PackageLock::edit(&self.lock_file(), |all| {
            all.retain(|old| (&old.package, &old.project) != (&job.address, &job.project));
            // Its plugins are due until each is installed anew, also if this run ends before that.
            let ending = job
                .marketplace()
                .filter(|_| job.is_marketplace() && earlier.is_some())
                .map(|it| format!("@{it}"));
            let own = all
                .iter_mut()
                .filter(|old| ending.as_ref().is_some_and(|it| old.package.name().ends_with(it)));
            own.for_each(|old| old.declared = Default::default());
            all.extend((!job.removes).then_some(record));
        })
    }

    /// npm's first, and each marketplace before the plugins.
    fn jobs(&self, team: &Team) -> Vec<PackageJob> {
        if team.problems.iter().any(holds_all) {
            return Vec::new();
        }
        let jobs = team.resources.iter().filter_map(|resource| match &resource.body {
            Body::Package(package) => {
                Some(PackageJob::new(self.machine, self.install, &resource.address, package))
            }
            _ => None,
        });
        let mut jobs: Vec<PackageJob> = jobs.collect();
        jobs.sort_by_key(|it| (it.is_for_claude(), matches!(it.package, Package::Plugin { .. })));
        jobs
    }

    fn lock_file(&self) -> PathBuf {
        self.install.data.join(LOCK_FILE)
    }
}

fn holds_all(problem: &Problem) -> bool {
    problem.is_error()
        && match &problem.about {
            About::Team => problem.source.path == "teamai.yaml",
            About::List { kind, .. } => *kind == Kind::Package,
            _ => false,
        }
}
