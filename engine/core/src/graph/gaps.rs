//! What a source or a submodule that is not at hand means for a member, a reviewer and `validate`.

use teamai_plans::{Notice, Reason};
use teamai_schemas::{
    About, Address, CheckName, Gap, Kind, Pin, Problem, Resource, SOURCES_FOLDER, Source, Team,
    listed, read_team,
};

use super::definitions;
use super::desire::DesiredState;
use super::select::Selection;
use crate::repo::{SETTINGS, Snapshot, Store};

/// The kinds whose resources each stand alone. Others are joined or filled in from one another, so
/// a missing part holds them all.
const SEPARATE: &[Kind] = &[Kind::Skill, Kind::Rule, Kind::Doc, Kind::Agent, Kind::Command];

const CHECK_ACCESS: &str =
    "check its address, and that git can read it here without asking for a login";

/// Holds what may have come from a gap: all that was delivered and is nowhere to be seen, unless
/// the team's own files had it at the `applied` commit.
pub(crate) fn hold<'a>(
    store: &Store,
    team: &Team,
    applied: Option<&str>,
    delivered: impl Iterator<Item = &'a Address>,
    desired: &mut DesiredState<'_>,
) {
    if team.gaps.is_empty() {
        return;
    }
    let kinds: Vec<Kind> = team.gaps.iter().flat_map(|gap| gap.kinds).copied().collect();
    let own = |commit| Some(read_team(&store.files(commit).ok()?, &store.blobs().ok()?));
    let before = applied.and_then(own).unwrap_or_default();
    let vanished = delivered.filter(|address| {
        kinds.contains(&address.kind())
            && [team, &before].iter().all(|team| definitions(team, address).is_empty())
    });
    let within = team.gaps.iter().flat_map(|gap| gap.within.iter().cloned());
    for address in vanished.cloned().chain(within) {
        // The root's rule of that name must not arrive beside the one that overrode it.
        if let (Kind::Rule, Some((_, name))) = (address.kind(), address.name().split_once('/')) {
            let root = Address::new(Kind::Rule, name);
            desired.holds.resources.entry(root).or_insert(Reason::Unavailable);
        }
        desired.holds.resources.entry(address).or_insert(Reason::Unavailable);
    }
    let holds_all = kinds.contains(&Kind::Builtin);
    for &kind in kinds.iter().filter(|kind| holds_all || !SEPARATE.contains(kind)) {
        desired.holds.kinds.entry(kind).or_insert(Reason::Unavailable);
    }
    desired.notices.extend(team.gaps.iter().map(|gap| {
        Notice::new(format!("{} is not available, so what it delivered stays as it is", gap.name))
    }));
}

/// Keeps a gap from loosening anything. What it may override is held, so that the root's version
/// does not take its place, and missing permissions, hooks or manifests are an error.
pub(crate) fn guard(selection: &Selection<'_>) -> (Vec<Address>, Vec<Problem>) {
    let (mut held, mut problems) = (Vec::new(), Vec::new());
    for gap in &selection.team.gaps {
        let Some(&kind) = gap.kinds.first() else { continue };
        let mut error = |about: About, result: &str| {
            let message = format!("{} cannot be fetched, and {result}", gap.name);
            problems.push(Problem::error(gap.source.clone(), message, CHECK_ACCESS).about(about));
        };
        let mut parts = gap.folder.split('/').skip(1);
        let (namespace, name) = (parts.next(), parts.next());
        if gap.kinds.contains(&Kind::Builtin) {
            error(About::Team, "it says who gets what");
        } else if matches!(kind, Kind::Permission | Kind::Hook) {
            if selection.is_active(kind, namespace) {
                error(About::List { kind, namespace: None }, "it may hold guards");
            }
        } else if matches!(kind, Kind::Skill | Kind::Agent | Kind::Command | Kind::Mcp) {
            let source =
                selection.team.settings.sources.iter().find(|it| it.folder() == gap.folder);
            let is_active = selection.filtered && selection.is_active(kind, namespace);
            let gives_way = |it: &&Resource| match source {
                Some(source) => {
                    it.origin().is_some()
                        && source.skills.iter().flatten().any(|name| name == it.address.name())
                }
                // The team's skill comes before a source's, and a namespace's before the root's.
                None => {
                    name.is_none_or(|name| name == it.address.name())
                        && (it.origin().is_some() || is_active && it.namespace.is_none())
                }
            };
            let rivals =
                selection.delivered().filter(|it| it.address.kind() == kind && !it.is_built_in());
            let rivals: Vec<Address> =
                rivals.filter(gives_way).map(|it| it.address.clone()).collect();
            if let Some(first) = rivals.first() {
                let about = About::Resource { address: first.clone(), namespace: None };
                error(about, &format!("it may override {}", listed(&rivals)));
            }
            held.extend(rivals);
        }
    }
    (held, problems)
}

fn unseen(gap: &Gap, snapshot: &Snapshot<'_>, result: &str) -> Problem {
    let message = match snapshot.supplied.why(&gap.folder) {
        Some(why) => format!("cannot fetch {} ({why}), so {result}", gap.name),
        None => format!("cannot read {}, so {result}", gap.name),
    };
    warning(gap.source.clone(), message, CHECK_ACCESS)
}

fn warning(source: Source, message: String, help: &str) -> Problem {
    Problem::warning(source, message, help).under(CheckName::References)
}

/// Takes what one side of a change cannot see out of the other, and says so. A change to something
/// unseen is an error, since nobody could review it.
pub fn compare(snapshots: &[Snapshot<'_>; 2], base: &mut Team, head: &Team) -> Vec<Problem> {
    let same = |a: &Gap, b: &Gap| (&a.folder, &a.version) == (&b.folder, &b.version);
    let mut problems = Vec::new();
    for gap in &head.gaps {
        let inside = format!("{}/", gap.folder);
        base.resources.retain(|old| !format!("{}/", old.source.path).starts_with(&inside));
        let mut problem = unseen(gap, &snapshots[1], "this plan leaves it out");
        if !base.gaps.iter().any(|old| same(old, gap)) {
            problem.severity = teamai_schemas::Severity::Error;
        }
        problems.push(problem);
    }
    let earlier =
        base.gaps.iter().filter(|old| head.gaps.iter().all(|gap| gap.folder != old.folder));
    problems.extend(earlier.map(|old| unseen(old, &snapshots[0], "the base is shown without it")));
    problems
}

/// A source's files are not the team's to fix, so only its entry is checked.
pub fn validate(snapshot: &Snapshot<'_>, team: &Team) -> Vec<Problem> {
    let submodules =
        team.gaps.iter().filter(|gap| !format!("{}/", gap.folder).starts_with(SOURCES_FOLDER));
    let mut problems: Vec<Problem> =
        submodules.map(|gap| unseen(gap, snapshot, "its files are not checked")).collect();
    for source in team.settings.sources.iter().filter(|source| source.pin == Pin::None) {
        let name = &source.name;
        let message =
            format!("source `{name}` is not pinned, so its changes reach members unreviewed");
        let help = format!("run `teamai source update {name}`");
        problems.push(warning(source.source.clone(), message, &help));
    }
    for name in &team.settings.public_skills {
        if team.gaps.iter().all(|gap| gap.folder.starts_with(SOURCES_FOLDER))
            && definitions(team, &Address::new(Kind::Skill, name)).is_empty()
        {
            let message = format!("`publicSkills` lists `{name}`, which is no skill of this team");
            problems.push(warning(Source::file(SETTINGS), message, "correct or remove it"));
        }
    }
    problems
}
