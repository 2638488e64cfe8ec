//! The packages that a team declares, and which of them this machine lacks.

use std::path::PathBuf;

use serde::Serialize;
use teamai_base::{Error, Machine, Result, disk};
use teamai_plans::{Effect, EffectState, Plan, Target};
use teamai_schemas::{About, Address, Body, Kind, Package, Problem, Team};

use super::fingerprint;
use super::installer::{MARKETPLACES, PackageJob, claude_file, read_json};
use super::lock::{LOCK_FILE, PackageLock};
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
        let wants_claude = self.install.config.serves("claude");
        let mut jobs = self.jobs(team);
        jobs.retain(|job| match only {
            Some(only) if only.first() == Some(&job.address) => true,
            Some(only) => only.contains(&job.address) && job.installed(&lock).is_none(),
            None => (wants_claude || !job.is_for_claude()) && job.installed(&lock).is_none(),
        });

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
            }
            plan.effects.push(effect);
        }
        Ok(Installation { plan, jobs })
    }

    /// Runs each planned effect, whatever became of the others, and returns the plan with the outcomes.
    pub fn install(&self, installation: Installation, starting: impl Fn(&Effect)) -> Result<Plan> {
        let Installation { mut plan, jobs } = installation;
        let mut lacking: Vec<&str> = Vec::new();
        for (effect, job) in plan.effects.iter_mut().zip(&jobs) {
            if let Package::Plugin { name, .. } = &job.package
                && name.split_once('@').is_some_and(|(_, market)| lacking.contains(&market))
                && effect.state == EffectState::Planned
            {
                effect.set(EffectState::Held, "its marketplace could not be added");
            }
            if effect.state == EffectState::Planned {
                starting(effect);
                self.run(job, effect)?;
            }
            if let Package::Marketplace { name, .. } = &job.package
                && effect.state != EffectState::Done
            {
                lacking.push(name);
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

    /// What is worth a hint: missing, and of use here. It starts no process.
    pub fn missing(&self, team: &Team, has_claude: bool) -> Vec<Effect> {
        let mut jobs = self.jobs(team);
        jobs.retain(|job| (has_claude || !job.is_for_claude()) && !job.lacks_manifest());
        if !jobs.is_empty()
            && let Ok(lock) = PackageLock::read(&self.lock_file())
        {
            jobs.retain(|job| job.installed(&lock).is_none());
        }
        jobs.iter().map(PackageJob::effect).collect()
    }

    fn run(&self, job: &PackageJob, effect: &mut Effect) -> Result<()> {
        let program = &job.command[0];
        let output = match job.run(self.machine) {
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
        let record = job.record(self.machine);
        let detail = match (record.version.as_deref(), job.wanted_plugin_version()) {
            (Some(got), Some(wanted)) if got != wanted => format!(
                "version {got}, though the team asks for {wanted}; try `claude plugin update`"
            ),
            (got, _) => got.map(|got| format!("version {got}")).unwrap_or_default(),
        };
        effect.set(EffectState::Done, detail);
        let _lock = disk::lock(&self.machine.data().join("lock"), || {})?;
        PackageLock::add(&self.lock_file(), record)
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
