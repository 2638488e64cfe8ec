//! `teamai remove`: proposes deleting resources, and removes the member's copies.

use std::collections::BTreeSet;

use teamai_core::{Graph, Removal, Snapshot};
use teamai_documents::Entry;
use teamai_publish::{ChangeRequest, ChangeRequestState};
use teamai_schemas::{About, Axis};

use crate::args::one_of;
use crate::execute::Confirm;
use crate::prelude::*;
use crate::propose::{self, put};
use crate::selection::{groups, readable, unknown};
use crate::{report, yaml};

/// Propose deleting resources from the team, and remove your copies
///
/// A copy that you edited stays.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kind of resource
    #[arg(value_name = "TYPE", value_parser = one_of(KINDS))]
    kind: Kind,
    /// Each as NAME or NAMESPACE/NAME
    #[arg(required = true)]
    names: Vec<String>,
    /// Take them from this role's namespaces, or from the namespace of this name
    #[arg(long, value_name = "ID", group = "place")]
    role: Option<String>,
    /// Take them from this project's namespaces
    #[arg(long, value_name = "ID", group = "place")]
    project: Option<String>,
    /// Take them from the shared root
    #[arg(long, group = "place")]
    shared: bool,
    /// Do not ask
    #[arg(long, short = 'y', visible_alias = "yes")]
    force: bool,
}

/// Each kind that can be removed, under the name of its folder.
const KINDS: &[(&str, Kind)] = &[
    ("skills", Kind::Skill),
    ("rules", Kind::Rule),
    ("agents", Kind::Agent),
    ("commands", Kind::Command),
    ("mcp", Kind::Mcp),
];

/// One definition in the team repo. It may be one that cannot be read.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    address: Address,
    namespace: Option<String>,
    /// A skill's folder, or the file.
    path: String,
}

impl Target {
    /// With its namespace, which a rule's address has already.
    fn full_name(&self) -> String {
        match self.namespace.as_ref().filter(|_| self.address.kind() != Kind::Rule) {
            Some(namespace) => format!("{namespace}/{}", self.address.name()),
            None => self.address.name().to_owned(),
        }
    }

    fn bare_name(&self) -> &str {
        let name = self.address.name();
        name.rsplit('/').next().unwrap_or(name)
    }

    /// An agent may have a file in each format.
    fn covers(&self, path: &str) -> bool {
        fn stem(path: &str) -> Option<&str> {
            [".yaml", ".yml", ".md"].iter().find_map(|ending| path.strip_suffix(ending))
        }
        match self.address.kind() {
            Kind::Skill => path.strip_prefix(&self.path).is_some_and(|rest| rest.starts_with('/')),
            Kind::Agent if stem(path).is_some() => stem(path) == stem(&self.path),
            _ => path == self.path,
        }
    }
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    propose::fetch(&install, context)?;
    let (repo, commit) = teamai_publish::open_upstream(&install, context.machine)?;
    let snapshot = repo.at(&commit)?;
    let team = snapshot.team();
    // Without teamai.yaml, no rule would seem enforced.
    readable(&team, |problem| problem.about == About::Team)?;
    let all = targets(&team, args.kind);
    let chosen = choose(args, &all, &team, ui)?;
    let mut defined =
        team.resources.iter().filter(|it| chosen.iter().any(|own| own.address == it.address));
    if let Some((address, source)) = defined.find_map(|it| Some((&it.address, it.origin()?))) {
        return Err(Error::refused(
            format!("nothing was removed: {address} comes from source `{source}`"),
            "List the others under its `skills:` in teamai.yaml, or run `teamai source remove`.",
        ));
    }
    let offer = deletion(&install, &snapshot, &all, &chosen, context)?;

    // The member may have one of the same name from another namespace.
    let graph = Graph::new(&team);
    let selection = graph.select(&install.audience(&team));
    let goes = |it: &Resource| {
        chosen.iter().any(|own| own.address == it.address && own.namespace == it.namespace)
    };
    let other =
        |address: &Address| selection.delivered().any(|it| it.address == *address && !goes(it));
    let addresses = chosen.iter().map(|target| target.address.clone());
    let removal = Removal::Resources(addresses.filter(|address| !other(address)).collect());
    let local = context.locked(&install, |state| state.plan_removal(&removal))?.plan;
    if !ui.json && !local.changes.is_empty() {
        report::plan(context, &local)?;
        ui.line("");
    }

    let consent = Confirm::by("--force", args.force);
    let (exit, report) =
        propose::propose(&install, &offer, consent, local.summary.pending(), context)?;
    let mut done = local;
    if !context.dry_run && !done.changes.is_empty() {
        done = context.locked(&install, |state| {
            let proposal = state.plan_removal(&removal)?;
            if proposal.plan.digest != done.digest {
                let message = "your copies stay: they changed while you were reading the plan";
                return Err(Error::failed(message, "Run the command again to remove them."));
            }
            let applied = state.apply(proposal, "remove")?;
            if !ui.json {
                report::applied(context, &install, &applied, Some(&done));
            }
            Ok(applied.plan)
        })?;
        if done.summary.pending() {
            ui.info("Until the team merges the removal, a pull brings your copies back.");
        }
    }
    let exit = exit.and(Exit::of(&done));
    if ui.json {
        context.finish_as(exit, extended(report, json!({"local": done})))
    } else {
        Ok(exit)
    }
}

fn targets(team: &Team, kind: Kind) -> BTreeSet<Target> {
    let sound = team.resources.iter().map(|it| (&it.address, &it.namespace, &it.source));
    let broken = team.problems.iter().filter_map(|problem| match &problem.about {
        About::Resource { address, namespace } if problem.is_error() => {
            Some((address, namespace, &problem.source))
        }
        _ => None,
    });
    let mut targets = BTreeSet::new();
    for (address, namespace, source) in sound.chain(broken).filter(|it| it.0.kind() == kind) {
        let (address, namespace) = (address.clone(), namespace.clone());
        let mut target = Target { address, namespace, path: source.path.clone() };
        if kind == Kind::Skill {
            target.path = format!("skills/{}", target.full_name());
        }
        targets.insert(target);
    }
    targets
}

fn choose(args: &Args, all: &BTreeSet<Target>, team: &Team, ui: &Ui) -> Result<BTreeSet<Target>> {
    let (kind, places) = (args.kind, places(args, all, team)?);
    let in_place = |it: &&Target| places.as_ref().is_none_or(|list| list.contains(&it.namespace));
    let graph = Graph::new(team);
    let selection = graph.select(&Default::default());
    let mut chosen = BTreeSet::new();
    for given in &args.names {
        let name = given.trim_end_matches('/');
        let name = name.strip_suffix(".md").filter(|_| kind == Kind::Rule).unwrap_or(name);
        let named = |it: &&Target| it.full_name() == name || it.bare_name() == name;
        match all.iter().filter(in_place).filter(named).collect::<Vec<_>>()[..] {
            [] => {
                let hint = suggestion(name, all.iter().filter(in_place).map(Target::bare_name));
                let hint = clause(" ", hint, "");
                let place = if places.is_some() { " there" } else { "" };
                let address = Address::new(kind, name);
                ui.warn(format!("Skipped: the team has no {address}{place}.{hint}"));
            }
            [one] if graph.explain(&selection, &one.address).is_some_and(|it| it.enforced) => {
                return Err(Error::refused(
                    format!("nothing was removed: the team enforces {}", one.address),
                    "First take it out of `sharing.rules.enforced` in teamai.yaml.",
                ));
            }
            [one] => _ = chosen.insert(one.clone()),
            ref several => {
                let spelling = |it: &&Target| match it.namespace {
                    Some(_) => it.full_name(),
                    None => format!("{name} --shared"),
                };
                return Err(Error::refused(
                    format!("nothing was removed: several {} are named `{name}`", kind.plural()),
                    format!("Choose from: {}.", commas(several.iter().map(spelling))),
                ));
            }
        }
    }
    if chosen.is_empty() {
        // The name may be in a list that cannot be read.
        readable(team, |it| matches!(it.about, About::List { kind: of, .. } if of == kind))?;
        return Err(Error::failed("nothing was removed", "`teamai list` shows what there is."));
    }
    Ok(chosen)
}

/// Namespaces, in which `None` is the root.
type Places = Vec<Option<String>>;

/// Those that the flags allow. `None` for all.
fn places(args: &Args, all: &BTreeSet<Target>, team: &Team) -> Result<Option<Places>> {
    let (noun, id) = match (&args.role, &args.project) {
        (Some(id), _) => ("role", id),
        (_, Some(id)) => ("project", id),
        _ => return Ok(args.shared.then(|| vec![None])),
    };
    if noun == "role" && all.iter().any(|target| target.namespace.as_ref() == Some(id)) {
        return Ok(Some(vec![Some(id.clone())]));
    }
    let group = groups(noun, team).iter().find(|group| group.id == *id);
    let group =
        group.ok_or_else(|| unknown(noun, id, groups(noun, team).iter().map(|it| &it.id)))?;
    let own = group.namespaces.iter().filter(|(axis, _)| Some(*axis) == Axis::of(args.kind));
    Ok(Some(own.map(|(_, name)| Some(name.clone())).collect()))
}

/// Deletes the definitions, with their tags, and leaves tombstones. Files that list several build
/// on the member's open offer of them, so that two removals never conflict.
fn deletion(
    install: &Install,
    snapshot: &Snapshot<'_>,
    all: &BTreeSet<Target>,
    chosen: &BTreeSet<Target>,
    context: &Context<'_>,
) -> Result<ChangeRequest> {
    let mut offer = ChangeRequest::default();
    let mut open = teamai_publish::pushed_branches(install, context.machine)?;
    open.retain(|sent| sent.state == ChangeRequestState::Open);
    let proposed = open.iter().flat_map(|sent| sent.files.keys());
    let paths = Vec::from_iter(snapshot.files.iter().map(|file| &file.path).chain(proposed));
    let current = |offer: &ChangeRequest, path: &str| match offer.files.get(path) {
        Some(file) => Ok(file.clone().map(|(bytes, _)| bytes)),
        None => teamai_publish::read_as_proposed(install, context.machine, path),
    };
    for target in chosen {
        let (kind, name) = (target.address.kind(), target.address.name());
        let folder = KINDS.iter().find(|it| it.1 == kind).map_or("", |it| it.0);
        offer.subjects.insert(target.address.to_string());
        if kind == Kind::Mcp {
            let entry = yaml::item(&["servers"], "name", name);
            let old = current(&offer, &target.path)?.unwrap_or_default();
            let new = teamai_publish::edit_yaml(&target.path, &old, &[(entry, None)])?;
            put(&mut offer, &target.path, new);
        } else {
            let covered = paths.iter().filter(|path| target.covers(path));
            offer.files.extend(covered.map(|path| ((*path).clone(), None)));
        }

        // A tag or a tombstone of the bare name would also be about those that stay.
        let is_last = all.iter().all(|it| it.address != target.address || chosen.contains(it));
        let tags = current(&offer, TAGS).ok().flatten().filter(|_| is_last);
        let tagged = teamai_publish::read_yaml(TAGS, tags.as_deref()).unwrap_or_default();
        let keys = [name.to_owned(), format!("{name}.md")];
        let keys = keys.into_iter().filter(|key| tagged[folder].get(key).is_some());
        let edits = Vec::from_iter(keys.map(|key| (Entry::Key(vec![folder.into(), key]), None)));
        if let Some(old) = tags.filter(|_| !edits.is_empty()) {
            put(&mut offer, TAGS, teamai_publish::edit_yaml(TAGS, &old, &edits)?);
        }
        let tombstone = match kind {
            Kind::Command => None,
            Kind::Agent if target.namespace.is_some() => Some(target.full_name()),
            _ => is_last.then(|| name.to_owned()),
        };
        if let Some(line) = tombstone {
            let path = format!("{folder}/.removed");
            let new = with_line(&current(&offer, &path)?.unwrap_or_default(), &line);
            put(&mut offer, &path, new);
        }
    }
    let addresses: Vec<String> = chosen.iter().map(|target| target.address.to_string()).collect();
    offer.title = match &addresses[..] {
        few if few.len() <= 3 => format!("[teamai] Remove {}", few.join(", ")),
        many => format!("[teamai] Remove {} resources", many.len()),
    };
    Ok(offer)
}

const TAGS: &str = "tags.yaml";

/// A tombstone file: sorted, with a final newline.
fn with_line(old: &[u8], line: &str) -> Vec<u8> {
    let old = teamai_secrets::decode(old).0;
    let lines = old.lines().map(str::trim).chain([line]);
    let lines: BTreeSet<&str> = lines.filter(|line| !line.is_empty()).collect();
    lines.into_iter().flat_map(|line| [line, "\n"]).collect::<String>().into_bytes()
}
