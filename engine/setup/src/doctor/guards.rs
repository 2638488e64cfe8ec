//! How each deny and ask that governs this directory holds in each tool, as far as it can be seen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ignore::gitignore::GitignoreBuilder;
use serde_json::Value;
use teamai_base::{CheckFailure, Machine, Result, process, real_path};
use teamai_core::plan::PlanContext;
use teamai_core::repo::tracked_files;
use teamai_core::{Graph, Install};
use teamai_plans::Action;
use teamai_providers::gates::managed::Policy;
use teamai_providers::gates::{hooks_await_trust, hooks_in_doubt};
use teamai_providers::probe::{self, Off, Runner};
use teamai_providers::{EnforcedBy, Enforcement, Facts, enforcement};
use teamai_schemas::{
    Address, Anchor, Body, Permission, Resource, RuleEffect, Source, Subject, listed,
};

use super::report::{Diagnosis, Guard, GuardStatus, NoteKind};
use super::trial::{Answer, Trial};
use super::{CheckContext, PULL};

/// How long git may search a repo's history.
const HISTORY_LIMIT: Duration = Duration::from_secs(20);

/// The rules of one scope.
struct Rules {
    /// Its project. `None` for the user scope.
    root: Option<PathBuf>,
    all: Vec<(Address, Permission)>,
    /// For each tool that the scope serves, in the order of `all`.
    tools: BTreeMap<&'static str, Vec<Enforcement>>,
}

impl Rules {
    fn new(site: &PlanContext<'_>, resources: &[&Resource], facts: &Facts<'_>) -> Self {
        let rule = |resource: &&Resource| match &resource.body {
            Body::Permission(rule) if rule.effect != RuleEffect::Allow => {
                Some((resource.address.clone(), rule.clone()))
            }
            _ => None,
        };
        Self {
            root: site.install.workspace.as_ref().map(|workspace| workspace.root.clone()),
            all: resources.iter().filter_map(rule).collect(),
            tools: enforcement(resources, facts, &real_path(&site.machine.cwd)),
        }
    }

    /// With the rules that a broken file holds in force.
    fn here(context: &CheckContext<'_>) -> Self {
        let mut resources: Vec<&Resource> = context.selection.delivered().collect();
        let held = context.steps.iter().filter(|step| step.action() == Some(Action::Hold));
        let held: BTreeSet<&Address> =
            held.filter_map(|step| Some(&step.before.as_ref()?.resource)).collect();
        let resource = |address: &Address| {
            let body = Body::Permission(Permission::at(address)?);
            let (identity, source) = (address.name().to_owned(), Source::file(""));
            let is_new = resources.iter().all(|own| own.address != *address);
            let address = address.clone();
            is_new.then_some(Resource { address, identity, namespace: None, source, body })
        };
        let held: Vec<Resource> = held.into_iter().filter_map(resource).collect();
        resources.extend(&held);
        Self::new(context.site, &resources, context.facts)
    }

    fn around(context: &CheckContext<'_>, install: &Install) -> Result<Self> {
        let (machine, team) = (context.machine, &install.team()?.team);
        let (site, graph) = (PlanContext::new(machine, install, &[]), Graph::new(team));
        let ids: Vec<_> = site.served_tools(&team.settings).iter().map(|tool| tool.id()).collect();
        let resources: Vec<&Resource> = install.select(machine, &graph, team).delivered().collect();
        Ok(Self::new(&site, &resources, &site.facts(&team.settings, &ids)))
    }
}

/// The scope of this directory, then each one around it.
fn scopes(context: &CheckContext<'_>, report: &mut Diagnosis) -> Vec<Rules> {
    let (mut scopes, mut faults) = (vec![Rules::here(context)], Vec::new());
    for install in Install::enclosing(context.machine) {
        let is_outer = |install: &Install| install.data != context.install.data;
        let rules = |own: Install| is_outer(&own).then(|| Rules::around(context, &own)).transpose();
        match install.and_then(rules) {
            Ok(rules) => scopes.extend(rules),
            Err(error) => faults.push(CheckFailure::new(error.to_string(), PULL)),
        }
    }
    report.check_quietly("the scopes around this project can be read", faults);
    scopes
}

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let (machine, scopes) = (context.machine, scopes(context, report));
    let directory = context.install.workspace.as_ref().map_or(&machine.cwd, |own| &own.root);
    let trial = Trial { machine, directory: &real_path(&machine.cwd) };
    let rules = scopes.iter().flat_map(|scope| scope.all.iter().map(|(_, it)| (&scope.root, it)));
    let mut guards = Vec::from_iter(rules.map(|(root, rule)| Guard {
        effect: rule.effect.key(),
        rule: rule.to_string(),
        project: root.clone(),
        tools: BTreeMap::new(),
        tracked: Vec::new(),
    }));
    if guards.is_empty() {
        return;
    }
    let ids: BTreeSet<&'static str> =
        scopes.iter().flat_map(|own| own.tools.keys().copied()).collect();
    let tools = ids.into_iter().filter_map(teamai_providers::provider).map(|tool| {
        let policy = Policy::of(tool, context.facts);
        let runner = probe::runner(tool, &policy, &machine.cwd, context.facts);
        let untrusted = hooks_await_trust(tool, context.facts, &machine.cwd);
        let doubt = hooks_in_doubt(&policy, context.facts);
        ToolProbe { id: tool.id(), policy, runner, untrusted, doubt }
    });
    let tools: Vec<ToolProbe> = tools.collect();
    let columns: Vec<_> = std::thread::scope(|threads| {
        let scopes = &scopes;
        let all: Vec<_> =
            tools.iter().map(|tool| threads.spawn(move || tool.holds(scopes, trial))).collect();
        all.into_iter().map(|thread| thread.join().unwrap_or_default()).collect()
    });
    for (tool, column) in tools.iter().zip(columns) {
        let mut gaps: BTreeMap<Off, Vec<String>> = BTreeMap::new();
        for (guard, (hold, gap)) in guards.iter_mut().zip(column) {
            // The check of managed policy knows only this scope's rules.
            let is_outer = guard.project != scopes[0].root;
            let barred = hold.why.as_ref().filter(|why| is_outer && why.starts_with("under `"));
            let fix =
                "For the lines to send to IT, run `teamai doctor` in the scope that has the rule.";
            let barred = barred
                .map(|why| (format!("enforces no rule of an outer scope {why}"), fix.to_owned()));
            if let Some(gap) = gap.or(barred) {
                gaps.entry(gap).or_default().push(format!("`{}`", guard.rule));
            }
            guard.tools.insert(tool.id, hold);
        }
        let fault = |((why, fix), rules): (Off, Vec<String>)| {
            CheckFailure::new(format!("it {why}; that concerns {}", listed(rules)), fix)
        };
        // What passes is in the table, which says how much of it was seen.
        let name = format!("{} enforces the team's rules", tool.id);
        report.check_quietly(&name, gaps.into_iter().map(fault));
    }
    in_git(&scopes, Trial { machine, directory }, &mut guards, report);
    report.guards = guards;
}

struct ToolProbe {
    id: &'static str,
    policy: Policy,
    runner: Result<Runner, Off>,
    /// Why its hook does not run here yet. Trust is the member's choice, so that fails no check.
    untrusted: Option<String>,
    /// Why a hook that answers well may still not run.
    doubt: Option<String>,
}

/// What came of trying one rule.
enum ProbeResult {
    Seen,
    Unseen(String),
    Off(Off),
}

impl ToolProbe {
    /// How each rule of each scope holds, with what is amiss if it should hold better.
    fn holds(&self, scopes: &[Rules], trial: Trial<'_>) -> Vec<(GuardStatus, Option<Off>)> {
        let mut rows = Vec::new();
        for scope in scopes {
            let (own, project) =
                (scope.tools.get(self.id), scope.root.as_deref().unwrap_or(trial.directory));
            rows.extend((0..scope.all.len()).map(|at| (own.and_then(|own| own.get(at)), project)));
        }
        let payload = |(row, project): &(Option<&Enforcement>, &Path)| {
            let row = row.filter(|row| row.standing == EnforcedBy::Dispatcher)?;
            probe::payload(self.id, &trial.example(&row.rule, project)?, trial.directory)
        };
        let payloads: Vec<_> = rows.iter().map(payload).collect();
        let sent: Vec<_> = payloads.iter().flatten().cloned().collect();
        let mut answers = self.ask(&sent, trial).map(Vec::into_iter);
        let rules: Vec<String> =
            scopes.iter().flat_map(|own| &own.all).map(|(_, rule)| rule.to_string()).collect();
        let hold = |((row, _), payload): (&(Option<&Enforcement>, &Path), &Option<_>)| {
            let Some(row) = row else {
                let why = Some("is not served by the scope that has this rule".to_owned());
                return (GuardStatus { standing: EnforcedBy::NotEnforced, seen: false, why }, None);
            };
            let tried = match (&mut answers, payload) {
                (Err(ProbeResult::Off(off)), _) => ProbeResult::Off(off.clone()),
                (Err(ProbeResult::Unseen(why)), _) => ProbeResult::Unseen(why.clone()),
                (Ok(answers), Some(_)) => judge(row.rule.effect, answers.next().flatten(), &rules),
                _ => ProbeResult::Unseen(
                    "teamai has no example of such a call in this tool".to_owned(),
                ),
            };
            self.hold(row, tried)
        };
        rows.iter().zip(&payloads).map(hold).collect()
    }

    fn ask(&self, payloads: &[Value], trial: Trial<'_>) -> Result<Vec<Answer>, ProbeResult> {
        let runner = self.runner.as_ref().map_err(|off| ProbeResult::Off(off.clone()))?;
        let unseen = match trial.lacks(runner) {
            _ if payloads.is_empty() => return Ok(Vec::new()),
            _ if *runner == Runner::Wrapped => {
                "the managed hook does more than call teamai".to_owned()
            }
            _ if self.policy.helper().is_some() => "a program makes its managed policy".to_owned(),
            Some(program) => {
                format!("trying its hook takes `{program}`, which is not on your PATH")
            }
            None => {
                let failed = |error| {
                    ProbeResult::Off((format!("cannot run its hook: {error}"), PULL.to_owned()))
                };
                return trial.run(self.id, runner, payloads).map_err(failed);
            }
        };
        Err(ProbeResult::Unseen(unseen))
    }

    fn hold(&self, row: &Enforcement, tried: ProbeResult) -> (GuardStatus, Option<Off>) {
        let notes = (!row.notes.is_empty()).then(|| row.notes.join("; "));
        let hold = |standing, seen, why| GuardStatus { standing, seen, why };
        let is_native = self.policy.has_rule(&row.rule)
            || (row.in_place && self.policy.ignores(&row.rule).is_none());
        let without_hook = |why: &str| match is_native && row.file.is_some() {
            true => {
                let why = format!("only by its own matching, since it {why}");
                hold(EnforcedBy::Enforced, false, Some(why))
            }
            false => hold(EnforcedBy::NotEnforced, false, Some(why.to_owned())),
        };
        let tried = match (tried, &self.doubt) {
            (ProbeResult::Seen, Some(why)) => ProbeResult::Unseen(why.clone()),
            (tried, _) => tried,
        };
        let by_hook = row.standing == EnforcedBy::Dispatcher;
        match (tried, &row.file) {
            (ProbeResult::Off(off), _) if by_hook => (without_hook(&off.0), Some(off)),
            _ if by_hook && let Some(why) = &self.untrusted => (without_hook(why), None),
            (ProbeResult::Seen, _) if by_hook => (hold(row.standing, true, notes), None),
            (ProbeResult::Unseen(why), _) if by_hook => {
                let why = notes.into_iter().chain([why]).collect::<Vec<_>>().join("; ");
                (hold(row.standing, false, Some(why)), None)
            }
            (_, Some(file))
                if row.standing == EnforcedBy::Enforced && !is_native && !row.in_place =>
            {
                let why = format!("lacks the rule in {}", file.display());
                (without_hook(&why), Some((why, PULL.to_owned())))
            }
            _ => (hold(row.standing, false, notes), None),
        }
    }
}

/// A refusal counts only if it names a rule. Any other would come whatever the call.
fn judge(effect: RuleEffect, answer: Answer, rules: &[String]) -> ProbeResult {
    let why = match answer {
        Some((_, reason)) if !rules.iter().any(|rule| reason.contains(rule)) => {
            format!("gets a refusal that names no rule ({})", reason.trim())
        }
        Some((given, _)) if given >= effect => return ProbeResult::Seen,
        _ => "has a hook that let a forbidden call through".to_owned(),
    };
    ProbeResult::Off((why, PULL.to_owned()))
}

/// The files that the repo tracks, or that any commit has deleted.
fn ever_tracked(top: &Path, machine: &Machine) -> BTreeSet<PathBuf> {
    let mut git = process::command("git", machine, top);
    git.args(["log", "--all", "--no-renames", "--diff-filter=D", "--name-only", "--format=", "-z"]);
    let output = process::finish(&mut git, b"", HISTORY_LIMIT).ok().flatten();
    let listed = teamai_secrets::decode(output.as_ref().map_or(&[], |it| &it.stdout)).0;
    let deleted = listed.split_terminator('\0').map(|path| top.join(path));
    deleted.chain(tracked_files(top).unwrap_or_default()).collect()
}

/// Names the files under a `Read` deny that a shell could still get from git's objects.
fn in_git(scopes: &[Rules], trial: Trial<'_>, guards: &mut [Guard], report: &mut Diagnosis) {
    let (directory, mut files) = (trial.directory, None);
    let rules = scopes.iter().flat_map(|scope| &scope.all);
    let mut found = BTreeSet::new();
    for ((_, rule), guard) in rules.zip(guards) {
        let (RuleEffect::Deny, Subject::Read(pattern)) = (rule.effect, &rule.subject) else {
            continue;
        };
        let Some(top) = directory.ancestors().find(|folder| folder.join(".git").exists()) else {
            return;
        };
        let base = trial.base(pattern, guard.project.as_deref().unwrap_or(top));
        let floats = matches!(pattern.anchor, Anchor::Directory) && !pattern.glob.contains('/');
        let start = if floats { "**/" } else { "/" };
        let mut builder = GitignoreBuilder::new("");
        _ = builder.add_line(None, &format!("{start}{}", pattern.glob));
        let Ok(matcher) = builder.build() else { continue };
        let covers = |inside: &Path| matcher.matched_path_or_any_parents(inside, false).is_ignore();
        let files = files.get_or_insert_with(|| ever_tracked(top, trial.machine));
        let covered = files.iter().filter(|file| file.strip_prefix(base).is_ok_and(covers));
        guard.tracked =
            covered.filter_map(|file| Some(file.strip_prefix(top).ok()?.to_owned())).collect();
        found.extend(guard.tracked.iter().map(|file| file.display().to_string()));
    }
    if !found.is_empty() {
        let message = format!(
            "git tracks {}, or once did, so in spite of the `Read` deny, a shell command such as `git show` can \
             get the content from git's objects",
            listed(found)
        );
        let fix = "Keep secrets out of git, and replace any that its history holds.";
        report.note(NoteKind::Note, None, message, Some(fix));
    }
}
