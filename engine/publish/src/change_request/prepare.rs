//! Builds the commit of a change request, and pushes it.

use std::collections::{BTreeMap, BTreeSet};

use git2::Oid;
use teamai_base::{Error, Machine, Result};
use teamai_core::repo::{CommitUse, git_fix};
use teamai_core::{Commits, Install, Network};
use teamai_plans::TeamPlan;
use teamai_secrets::Cleared;

use super::records::{File, Record, Records, Version};
use super::upstream::{Change, Changes, Files};
use super::{ChangeRequest, ChangeRequestState, PushedBranch, Upstream, checks};

/// A change request as a commit that has not left this machine.
pub struct PreparedChangeRequest {
    pub branch: String,
    /// The default branch's name. `None` in a dry run that could not reach the remote.
    pub base: Option<String>,
    /// What the whole branch does to the team.
    pub plan: TeamPlan,
    /// The files that the branch changes, from the top of the repo: `add`, `change` or `delete`.
    pub files: BTreeMap<String, &'static str>,
    /// The open request that this one updates.
    pub earlier: Option<PushedBranch>,
    /// Whether the branch already has all of it.
    pub unchanged: bool,
    /// Whether a pull request already describes all of it.
    pub described: bool,
    record: Record,
    version: Version,
    commits: Cleared<Commits>,
}

/// `None` if the team has it all. `stamp` ends the name of a new branch. It reads the remote, and
/// refuses credentials and anything that members could not pull.
pub fn prepare_change_request(
    install: &Install,
    machine: &Machine,
    network: Network,
    request: &ChangeRequest,
    stamp: &str,
    dry_run: bool,
) -> Result<Option<PreparedChangeRequest>> {
    let upstream = Upstream::of(install, machine)?;
    let (mut mine, mut subjects) = (files_of(&upstream, request)?, request.subjects.clone());
    let records = Records::of(install).read()?;
    let mut open = records.clone();
    open.retain(|record| upstream.is_open(record));
    open.retain(|record| match &request.branch {
        Some(branch) => record.branch == *branch,
        None => record.shares(&request.subjects),
    });
    let is_new =
        |(path, file): (&String, &Option<File>)| *file != upstream.file(upstream.head, path);
    if open.is_empty() && !mine.iter().any(is_new) {
        return Ok(None);
    }

    let base = match upstream.publisher(network).default_branch() {
        Err(why) if !dry_run => return Err(unsent(install, &why)),
        reached => reached.ok().map(|name| name.trim_start_matches("refs/heads/").to_owned()),
    };
    let look = |record: &mut Record| {
        if base.is_some() {
            let tip = upstream.fetch_branch(network, &record.branch);
            record.saw(&upstream, tip.map_err(|why| unsent(install, &why))?);
        }
        Ok::<(), Error>(())
    };
    for record in &mut open {
        look(record)?;
        record.state = upstream.state(record);
        if !dry_run {
            Records::of(install).put(record.clone())?;
        }
    }

    let record = match (choose(&upstream, open, &mut mine, &mut subjects), &request.branch) {
        (Some(record), _) => record,
        (None, _) if !mine.iter().any(is_new) => return Ok(None),
        (None, Some(branch)) => {
            check_branch(branch, base.as_deref())?;
            let mut record = Record { branch: branch.clone(), ..Record::default() };
            look(&mut record).map(|()| record)?
        }
        (None, None) => {
            Record { branch: new_branch(install, stamp, &records), ..Record::default() }
        }
    };

    let old = record.pushed.as_ref().map(|old| upstream.changes_of(old)).unwrap_or_default();
    if let Some(pushed) = record.pushed.as_ref().filter(|old| !old.subjects.is_subset(&subjects)) {
        subjects.extend(pushed.subjects.clone());
        for (path, change) in &old {
            if !mine.contains_key(path) {
                let moved = upstream.moved(path, change, upstream.head);
                mine.insert(path.clone(), moved.ok_or_else(|| conflict(&record, path))?);
            }
        }
    }
    mine.retain(|path, file| is_new((path, file)));

    let tip = record.seen.as_deref().and_then(|tip| Oid::from_str(tip).ok());
    let (mut all, unchanged) = match tip {
        Some(tip) => beside_reviewers(&upstream, &record, tip, &old, &mine)?,
        None => (mine.clone(), false),
    };
    all.retain(|path, file| is_new((path, file)));
    // The default branch is merged in, if the branch lacks it.
    let behind = tip.is_none_or(|tip| !upstream.leads_to(&upstream.head.to_string(), tip));
    let parents = Vec::from_iter(tip.into_iter().chain(behind.then_some(upstream.head)));
    let used = if dry_run || unchanged { CommitUse::Preview } else { CommitUse::Review };
    let commit = upstream.commit(
        &request.title,
        upstream.tree_on(upstream.head, &all)?,
        &parents,
        network,
        used,
    )?;
    let commits = upstream.clear(commit, &record.branch, tip, network)?;
    let mut plan = checks::plan(&upstream, commit, &mine)?;
    plan.base.name = base.clone().or(Some("HEAD".to_owned()));
    plan.head.name = Some(record.branch.clone());
    if unchanged {
        plan.head.commit = record.seen.clone();
    }

    let action = |path: &str, file| match (upstream.file(upstream.head, path), file) {
        (None, _) => "add",
        (_, None) => "delete",
        _ => "change",
    };
    let in_team = |(path, file): (String, _)| (path[upstream.prefix.len()..].to_owned(), file);
    Ok(Some(PreparedChangeRequest {
        branch: record.branch.clone(),
        base,
        plan,
        files: all.iter().map(|(path, file)| (path.clone(), action(path, *file))).collect(),
        earlier: record.sent(ChangeRequestState::Open),
        unchanged,
        described: unchanged && record.described,
        version: Version {
            commit: record.seen.clone().filter(|_| unchanged).unwrap_or(commit.to_string()),
            base: upstream.head.to_string(),
            subjects,
            files: mine.into_iter().map(in_team).collect(),
        },
        record,
        commits,
    }))
}

/// Pushes the branch, never by force. After a failure the same request goes to the same branch.
pub fn push_change_request(
    install: &Install,
    machine: &Machine,
    network: Network,
    prepared: &PreparedChangeRequest,
) -> Result<()> {
    let (records, version) = (Records::of(install), Some(prepared.version.clone()));
    let mut record = prepared.record.clone();
    if !prepared.unchanged {
        records.put(Record { sending: version.clone(), ..record.clone() })?;
        let (upstream, commit) = (Upstream::of(install, machine)?, &prepared.version.commit);
        upstream.publisher(network).push(&prepared.commits).map_err(|why| unsent(install, &why))?;
        tracing::debug!(branch = record.branch, commit, "pushed");
        (record.seen, record.described) = (Some(commit.clone()), false);
    }
    records.put(Record { pushed: version, sending: None, ..record })
}

/// The open request to update. The others that need no update keep their files and subjects, which
/// are taken out of `mine` and `subjects`.
fn choose(
    upstream: &Upstream<'_>,
    mut open: Vec<Record>,
    mine: &mut Files,
    subjects: &mut BTreeSet<String>,
) -> Option<Record> {
    open.retain(|record| record.state == ChangeRequestState::Open);
    open.sort_by_key(|record| !holds(upstream, record, mine));
    let target = open.pop();
    open.retain(|other| holds(upstream, other, mine));
    for version in open.iter().flat_map(|record| &record.pushed) {
        let held = upstream.changes_of(version);
        mine.retain(|path, _| !held.contains_key(path));
        subjects.retain(|subject| !version.subjects.contains(subject));
    }
    target
}

fn new_branch(install: &Install, stamp: &str, records: &[Record]) -> String {
    let named = |name: &str| format!("teamai/push/{name}/{stamp}");
    let name = teamai_base::dashed(install.username());
    let usual = Some(named(&name)).filter(|branch| check_branch(branch, None).is_ok());
    let first = usual.unwrap_or_else(|| named(&format!("member{}", name.replace('.', "-"))));
    let later = (2..).map(|count| format!("{first}-{count}"));
    let mut names = [first.clone()].into_iter().chain(later);
    names.find(|name| records.iter().all(|old| old.branch != *name)).unwrap_or_default()
}

fn files_of(upstream: &Upstream<'_>, request: &ChangeRequest) -> Result<Files> {
    let mut files = Files::new();
    for (path, content) in &request.files {
        crate::drafts::check_path(path)?;
        let stored = content.as_ref().map(|(bytes, executable)| {
            upstream.store(
                &upstream.path(path),
                bytes,
                if *executable { 0o100755 } else { 0o100644 },
            )
        });
        files.insert(upstream.path(path), stored.transpose()?.flatten());
    }
    Ok(files)
}

/// Whether the record's request already has each of `mine` that it has at all.
fn holds(upstream: &Upstream<'_>, record: &Record, mine: &Files) -> bool {
    record.pushed.as_ref().is_some_and(|version| {
        upstream.changes_of(version).iter().all(|(path, change)| {
            mine.get(path)
                .is_none_or(|file| upstream.moved(path, change, upstream.head) == Some(*file))
        })
    })
}

/// `mine` with what others changed on the branch since the member sent `old`, and whether the
/// branch already says just that.
fn beside_reviewers(
    upstream: &Upstream<'_>,
    record: &Record,
    tip: Oid,
    old: &Changes,
    mine: &Files,
) -> Result<(Files, bool)> {
    let on_branch = upstream.changes_on(tip).ok_or_else(|| {
        let message = format!("{} did not start from the default branch", record.branch);
        Error::refused(message, "Name another with --branch.")
    })?;
    let paths: BTreeSet<&String> = on_branch.keys().chain(old.keys()).chain(mine.keys()).collect();
    let (mut files, mut unchanged) = (Files::new(), true);
    for path in paths {
        let team = upstream.file(upstream.head, path);
        let caught_up = |change: Option<&Change>| {
            change.map_or(Some(team), |change| upstream.merged(path, change, team))
        };
        let (new, there) = (mine.get(path).copied().unwrap_or(team), upstream.file(tip, path));
        let (sent, theirs) = (old.get(path), caught_up(on_branch.get(path)));
        let file = if sent.is_some_and(|sent| sent.new == there) || new == there && sent.is_some() {
            Some(new)
        } else {
            let base = caught_up(sent).unwrap_or_else(|| sent.and_then(|sent| sent.new));
            theirs.and_then(|theirs| upstream.merged(path, &Change { base, new }, theirs))
        };
        files.insert(path.clone(), file.ok_or_else(|| conflict(record, path))?);
        unchanged &= file == theirs;
    }
    Ok((files, unchanged))
}

fn check_branch(branch: &str, default: Option<&str>) -> Result<()> {
    let why = if !git2::Branch::name_is_valid(branch).unwrap_or(false) {
        "is not a name that git allows for a branch"
    } else if [default, Some("teamai-reports"), Some("teamai-learnings")].contains(&Some(branch)) {
        "is not a branch for review"
    } else {
        return Ok(());
    };
    Err(Error::refused(format!("`{branch}` {why}"), "Name another, or leave --branch out."))
}

fn conflict(record: &Record, path: &str) -> Error {
    Error::refused(
        format!("nothing was sent: {path} on {} conflicts with a later change", record.branch),
        "Make your copy agree with the branch. Or close its pull request, or delete the branch, \
         and run the command again.",
    )
}

fn unsent(install: &Install, why: &str) -> Error {
    let help = format!("{} Then run the command again; nothing is lost.", git_fix(why));
    Error::failed(format!("cannot push to {}: {why}", install.remote), help)
}
