//! Single-repo mode: carries what the checkout's `.teamai/` holds, with the edits made in tools on
//! top, over to a default branch that may have moved on. The checkout is only read.

use std::collections::BTreeSet;
use std::path::Path;

use teamai_base::{Error, Machine, Result};
use teamai_core::repo::Store;
use teamai_core::{Git, Install};
use teamai_schemas::{Kind, Team};

use self::Rebased::{Nothing, Offer, Skip, Stop, Stuck};
use super::placed::{Placement, Placements};
use super::unit::{self, CONTRIBUTORS, Ids, Tree, Version};
use super::{Pushable, Pushables, skill};
use crate::change_request::{self, ChangeRequestState, PushedBranch};
use crate::drafts::{Draft, merge};
use crate::overlay::blob_id;
use crate::private_files::PrivateFiles;

const PREFIX: &str = ".teamai/";
const MOST_COMMITS: &str = "--max-count=5000";

/// What becomes of one resource.
enum Rebased {
    Nothing,
    /// Its files are to be these, at this stem.
    Offer(String, Version),
    Skip(String),
    Stuck(String),
    /// It would undo the team's work, which stops the whole push.
    Stop(String),
}

/// Carries each resource from the checkout's base over to the default branch.
struct Rebase<'a> {
    /// The checkout's team folder.
    folder: &'a Path,
    username: &'a str,
    clone: &'a Path,
    /// The commit at which the checkout left the default branch.
    base: Tree<'a>,
    theirs: Tree<'a>,
    team: &'a Team,
    offers: Vec<PushedBranch>,
    /// The `--carried` values that were given, and those that a stop has asked for.
    carried: BTreeSet<String>,
    asked: BTreeSet<String>,
}

/// `outgoing` is made against the checkout, and the result against the default branch. Each of
/// `carried` says, as `PATH@BLOB`, that a root copy has taken in that version of a placed file.
pub(super) fn onto_default_branch(
    install: &Install,
    machine: &Machine,
    folder: &Path,
    mut outgoing: Pushables,
    carried: &[String],
) -> Result<Pushables> {
    let (repo, head) = change_request::open_upstream(install, machine)?;
    let (team, clone) = (repo.at(&head)?.team(), change_request::upstream_clone(install, machine));
    let (mirror, upstream) = (install.store()?, Store::open(&clone)?);
    let fork = fork_point(folder, &clone, &head)?;
    let mut working = Tree::at(&mirror, &outgoing.revision.commit, "", "")?;
    let mut rebase = Rebase {
        folder,
        username: install.username(),
        clone: &clone,
        base: Tree::at(&upstream, &fork, PREFIX, "")?,
        theirs: Tree::at(&upstream, &head, PREFIX, "")?,
        team: &team,
        offers: change_request::pushed_branches(install, machine)?,
        carried: carried.iter().cloned().collect(),
        asked: BTreeSet::new(),
    };
    let placements = Placements::read(install, &rebase.offers)?;

    leave_private(&mut outgoing, &mut working, &rebase);
    for mut item in candidates(&mut outgoing, &working, &rebase) {
        let (kind, root) = (item.resource.kind(), item.stem.clone());
        let mine = version_of(&item, &working)?;
        let is_own = rebase.base.ids(kind, &root).is_empty();
        let result = match placements.of(&root) {
            _ if !is_own => rebase.direct(kind, &root, mine)?,
            Some(placement) => rebase.placed(&item, placement, mine)?,
            None => rebase.first(&item, mine),
        };
        match result {
            Nothing => {}
            Skip(why) => outgoing.skip(&item.resource, why),
            Stuck(why) => _ = outgoing.refuse(&item.resource, why),
            Stop(why) => outgoing.refuse(&item.resource, why).stops = true,
            Offer(stem, _) if outgoing.items.iter().any(|own| own.stem == stem) => {
                let why = format!("you have edited both {PREFIX}{stem} and its root copy");
                outgoing.refuse(&item.resource, why + "; keep one of the edits").stops = true;
            }
            Offer(stem, version) => {
                let (base, ids) = (Some(head.clone()), Some(unit::ids(&version)));
                let placement = Placement { stem: stem.clone(), base, ids };
                item.root_copy = is_own.then_some((root, placement));
                item.is_new = rebase.theirs.ids(kind, &stem).is_empty();
                item.files = rebase.files(kind, &stem, version)?;
                item.stem = stem;
                outgoing.items.push(item);
            }
        }
    }
    outgoing.drafts = rebase.settings(&working)?;
    if let Some(value) = rebase.carried.difference(&rebase.asked).next()
        && outgoing.stuck.iter().all(|own| !own.stops)
    {
        return Err(not_asked_for(value));
    }
    outgoing.revision.team = team;
    Ok(outgoing)
}

pub(super) fn not_asked_for(carried: &str) -> Error {
    let message = format!("nothing was pushed: no stop asks for --carried {carried}");
    Error::refused(message, "Run `teamai push` without it, and copy the command that it prints.")
}

/// The newest commit of the checkout that the default branch has too.
fn fork_point(folder: &Path, clone: &Path, head: &str) -> Result<String> {
    let listed = |git: Git, arguments: &[&str]| git.offline().text(arguments).unwrap_or_default();
    let theirs = listed(Git::in_clone(clone), &["rev-list", head]);
    let theirs: BTreeSet<&str> = theirs.lines().collect();
    let mine = listed(Git::in_folder(folder), &["rev-list", "--topo-order", MOST_COMMITS, "HEAD"]);
    mine.lines().find(|commit| theirs.contains(commit)).map(str::to_owned).ok_or_else(|| {
        let help =
            "Merge the default branch. In a shallow clone, run `git fetch --unshallow` first.";
        Error::refused("this checkout has no commit in common with the default branch", help)
    })
}

/// Takes out of `working` what stays on this machine, unless the default branch has it already.
fn leave_private(outgoing: &mut Pushables, working: &mut Tree<'_>, rebase: &Rebase<'_>) {
    for resource in &outgoing.revision.team.resources {
        let stem = skill::folder(resource);
        let is_new = |name: &String| {
            let path = format!("{stem}{name}");
            !rebase.base.files.contains_key(&path) && !rebase.theirs.files.contains_key(&path)
        };
        let new = Vec::from_iter(working.ids(Kind::Skill, &stem).into_keys().filter(is_new));
        if new.is_empty() {
            continue;
        }
        let own = rebase.folder.join(&stem);
        let private = PrivateFiles::of(&own, &stem, &|_| None);
        for name in &new {
            if let Some(staying) = private.stays(&name[1..]) {
                working.files.remove(&format!("{stem}{name}"));
                let names = outgoing.staying.entry(resource.address.clone()).or_default();
                names.insert(staying.into());
            }
        }
    }
}

/// What the tools have new or edited, and every resource that the checkout itself has changed.
fn candidates(outgoing: &mut Pushables, working: &Tree<'_>, rebase: &Rebase<'_>) -> Vec<Pushable> {
    let mut items = std::mem::take(&mut outgoing.items);
    for resource in &outgoing.revision.team.resources {
        let (kind, main) = (resource.address.kind(), &resource.source.path);
        let stem = unit::stem(kind, main);
        if matches!(kind, Kind::Skill | Kind::Rule | Kind::Agent)
            && working.ids(kind, stem) != rebase.base.ids(kind, stem)
            && items.iter().all(|item| item.stem != stem)
        {
            let from = rebase.folder.join(if kind == Kind::Skill { stem } else { main });
            items.push(Pushable::of(&resource.address, main, vec![from]));
        }
    }
    items.sort_by(|a, b| a.resource.cmp(&b.resource));
    items
}

/// The resource as the member has it: the checkout's files, with the tools' edits.
fn version_of(item: &Pushable, working: &Tree<'_>) -> Result<Version> {
    let (kind, stem) = (item.resource.kind(), item.stem.as_str());
    let mut version = working.version(kind, stem)?;
    for (path, file) in &item.files {
        match (path.strip_prefix(stem).unwrap_or(path), file) {
            (CONTRIBUTORS, _) => None,
            (name, Some(file)) => version.insert(name.to_owned(), file.clone()),
            (name, None) => version.remove(name),
        };
    }
    if kind == Kind::Agent && version.contains_key(".yaml") {
        version.retain(|ending, _| ending == ".yaml");
    }
    if let Some((bytes, _)) = version.get_mut("/SKILL.md")
        && let Some(filled) = skill::filled_in(item.resource.name(), bytes)
    {
        *bytes = filled.into_bytes();
    }
    Ok(version)
}

impl Rebase<'_> {
    /// A resource that is the member's own so far.
    fn first(&self, item: &Pushable, mine: Version) -> Rebased {
        let address = &item.resource;
        if self.theirs.ids(address.kind(), &item.stem) == unit::ids(&mine) {
            return Nothing;
        }
        if self.team.tombstones.iter().any(|gone| gone.address == *address) {
            return Skip("the team has removed it; rename yours to offer it".to_owned());
        }
        // A namespace may override a name, where the member has put it there themselves.
        let clashes = |stem: &str| stem == item.stem || item.is_at_root();
        let taken = (self.team.resources.iter().filter(|theirs| theirs.address == *address))
            .find(|theirs| clashes(unit::stem(address.kind(), &theirs.source.path)));
        match taken {
            Some(theirs) => Skip(format!(
                "yours is not pushed, since the team has {PREFIX}{}; rename yours to offer it",
                theirs.source.path
            )),
            None => Offer(item.stem.clone(), mine),
        }
    }

    /// A resource that the checkout got from the default branch.
    fn direct(&self, kind: Kind, stem: &str, mine: Version) -> Result<Rebased> {
        let (base, theirs) = (self.base.version(kind, stem)?, self.theirs.version(kind, stem)?);
        let mut merged = Version::new();
        for name in base.keys().chain(mine.keys()).chain(theirs.keys()).collect::<BTreeSet<_>>() {
            let path = format!("{stem}{name}");
            let files = [&base, &mine, &theirs].map(|version| version.get(name));
            let [old, new, other] = files.map(|file| file.map(|(bytes, _)| &bytes[..]));
            let [was, is, team] = files.map(|file| file.is_some_and(|(_, executable)| *executable));
            let executable = if was == is { team } else { is };
            let file = match merge(&path, old, new, other) {
                Ok(bytes) => Ok(bytes.map(|bytes| (bytes, executable))),
                // An edit of the member's own merged edit, which the checkout has yet to fetch.
                Err(_) if self.is_own_push(&path, other) => Ok(files[1].cloned()),
                Err(what) => Err(what),
            };
            let is_mine = file.as_ref().map(Option::as_ref) == Ok(files[1]);
            match file {
                _ if kind == Kind::Skill && !is_mine => {
                    return Ok(Stop(format!(
                        "it would undo the team's change of {PREFIX}{path}. Merge the default \
                         branch into your checkout, reconcile, and push again"
                    )));
                }
                Ok(file) => merged.extend(file.map(|file| (name.clone(), file))),
                Err(_) if theirs.is_empty() => return Ok(Stuck("the team has removed it".into())),
                Err(what) => {
                    let help = "Merge the default branch into your checkout";
                    return Ok(Stuck(format!("the team changed {what} too. {help}")));
                }
            }
        }
        Ok(if merged == theirs { Nothing } else { Offer(stem.to_owned(), merged) })
    }

    fn is_own_push(&self, path: &str, bytes: Option<&[u8]>) -> bool {
        let mut merged = self.offers.iter().filter(|sent| sent.state == ChangeRequestState::Merged);
        merged.any(|sent| sent.files.get(path) == Some(&bytes.and_then(blob_id)))
    }

    /// The root copy of a resource that was pushed before.
    fn placed(&mut self, item: &Pushable, placement: &Placement, mine: Version) -> Result<Rebased> {
        let (kind, stem, ids) = (item.resource.kind(), &placement.stem, unit::ids(&mine));
        let history = self.history(kind, stem, placement.base.as_deref())?;
        let theirs = self.theirs.ids(kind, stem);
        if history.is_empty() && placement.ids.is_none() {
            // The team never had it.
            return Ok(self.first(item, mine));
        }
        if placement.ids.as_ref() == Some(&ids) || ids == theirs {
            return Ok(Nothing);
        }
        if theirs.is_empty() || history.iter().any(Ids::is_empty) {
            let why = "the team removed it, so your copy is only a backup; rename it to offer it";
            return Ok(Skip(why.to_owned()));
        }
        // Only a tool has it, in that tool's form.
        if item.is_new {
            let why = "the team has it now; merge the default branch, and edit";
            return Ok(Skip(format!("{why} {PREFIX}{stem}")));
        }
        let Some(pushed) = &placement.ids else {
            return Ok(match self.history(kind, stem, Some(&self.base.commit))?.len() {
                0 | 1 => Offer(stem.clone(), mine),
                _ => Stop(format!(
                    "the team has changed {PREFIX}{stem}. Merge the default branch, carry that \
                     change into your root copy, and push again"
                )),
            });
        };
        // A file that the team deleted has the id of zeros. One that it converted needs none.
        let deleted =
            pushed.keys().filter(|name| kind == Kind::Skill && !theirs.contains_key(*name));
        let changed = (theirs.iter().filter(|(name, file)| pushed.get(*name) != Some(file)))
            .map(|(name, (id, _))| (name, String::from(*id)))
            .chain(deleted.map(|name| (name, git2::Oid::ZERO_SHA1.to_string())));
        let values: Vec<String> =
            changed.map(|(name, id)| format!("{PREFIX}{stem}{name}@{id}")).collect();
        self.asked.extend(values.clone());
        if values.iter().all(|value| self.carried.contains(value)) {
            return Ok(Offer(stem.clone(), mine));
        }
        // Unquoted, `@` and `/` are plain in every shell.
        let is_plain = |c: char| c.is_alphanumeric() || "@/._-".contains(c);
        let word = |value: &String| match value.chars().all(is_plain) {
            true => format!(" --carried {value}"),
            false => format!(" --carried {}", shlex::try_quote(value).unwrap_or_default()),
        };
        Ok(Stop(format!(
            "the team has changed {PREFIX}{stem} since your last push. Carry that change into \
             your root copy, then run `teamai push{}`",
            values.iter().map(word).collect::<String>()
        )))
    }

    /// Each state of a resource on the default branch from `since` on, starting when it first exists.
    fn history(&self, kind: Kind, stem: &str, since: Option<&str>) -> Result<Vec<Ids>> {
        let Tree { store, commit: head, .. } = &self.theirs;
        let since = since.filter(|commit| store.has_commit(commit));
        let range = since.map_or(head.clone(), |since| format!("{since}..{head}"));
        let folder =
            format!("{PREFIX}{}", stem.rsplit_once('/').map_or(stem, |(folder, _)| folder));
        let arguments = ["--literal-pathspecs", "rev-list", "--first-parent"];
        let arguments = [&arguments[..], &[MOST_COMMITS, &range, "--", &folder]].concat();
        let listed = Git::in_clone(self.clone).offline().text(&arguments);
        let listed = listed.map_err(Error::damaged_clone)?;
        let mut states: Vec<Ids> = Vec::new();
        for commit in since.into_iter().chain(listed.lines().rev()) {
            let state = Tree::at(store, commit, PREFIX, stem)?.ids(kind, stem);
            if states.last().map_or(!state.is_empty(), |last| *last != state) {
                states.push(state);
            }
        }
        Ok(states)
    }

    /// The changes that turn the team's files at `stem` into `version`.
    fn files(&self, kind: Kind, stem: &str, mut version: Version) -> Result<super::Files> {
        let (theirs, mine) = (self.theirs.ids(kind, stem), unit::ids(&version));
        version.retain(|name, _| theirs.get(name) != mine.get(name));
        if kind == Kind::Skill {
            let known = self.theirs.bytes(&format!("{stem}{CONTRIBUTORS}"))?.unwrap_or_default();
            let joined = skill::with_contributor(&known, self.username);
            version.extend(joined.map(|list| (CONTRIBUTORS.to_owned(), (list, false))));
        }
        let gone = theirs.into_keys().filter(|name| !mine.contains_key(name));
        let files = version.into_iter().map(|(name, file)| (name, Some(file)));
        let files = files.chain(gone.map(|name| (name, None)));
        Ok(files.map(|(name, file)| (format!("{stem}{name}"), file)).collect())
    }

    /// The files that `env` and `packages` edit, as drafts of the default branch.
    fn settings(&self, working: &Tree<'_>) -> Result<Vec<Draft>> {
        let mut found = Vec::new();
        for (path, file) in &working.files {
            let edited =
                path == "teamai.yaml" || path.starts_with("env/") && path.ends_with(".yaml");
            if !edited || self.base.files.get(path) == Some(file) {
                continue;
            }
            let (old, new, base) =
                (self.base.bytes(path)?, working.bytes(path)?, self.theirs.bytes(path)?);
            let merged = merge(path, old.as_deref(), new.as_deref(), base.as_deref());
            let (content, conflict) = match merged {
                Ok(merged) if merged == base => continue,
                Ok(merged) => (merged, None),
                Err(_) if self.is_own_push(path, base.as_deref()) => (new, None),
                Err(what) => (new, Some(what)),
            };
            let (path, executable) = (path.clone(), file.1);
            found.push(Draft { path, commit: None, base, content, executable, conflict });
        }
        Ok(found)
    }
}
