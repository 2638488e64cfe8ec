//! The files that belong to no resource and still reach members: what the post-pull script can
//! load, and the learnings and wiki pages of the default branch.

use itertools::{EitherOrBoth, Itertools};
use teamai_core::{PostPull, Snapshot};
use teamai_plans::{Action, Reason, Risk, RiskKind, TeamChange};
use teamai_schemas::{Address, Blobs, Kind, SOURCES_FOLDER, Source, TreeFile};

use super::effect::{Effect, diffs};
use super::received::Side;
use super::texts::Pair;
use super::{lines, risks};

/// The change of something that each of the `sides` has or lacks, and that `path` defines.
pub(super) fn change(
    address: Address,
    sides: [bool; 2],
    snapshot: &Snapshot<'_>,
    path: &str,
) -> TeamChange {
    let (action, reason) = match sides {
        [false, _] => (Action::Create, Reason::New),
        [_, false] => (Action::Delete, Reason::NotDelivered),
        _ => (Action::Update, Reason::TeamChanged),
    };
    let source = Some(Source::file(format!("{}{path}", snapshot.prefix)));
    TeamChange { source, ..TeamChange::new(address, action, reason) }
}

/// The script's row. It runs again after any change, which is said only if nothing else `is_listed`.
pub(super) fn post_pull<'a>(sides: [&Side<'_>; 2], is_listed: bool) -> Option<Effect<'a>> {
    let [old, new] = sides.map(|side| side.team.settings.post_pull.as_ref());
    let (script, [base, head]) = (new.or(old)?, sides.map(|side| side.snapshot));
    let mut change =
        change(PostPull::address(), [old.is_some(), new.is_some()], head, &script.path);
    if new.is_none() {
        return Some(Effect::of(change, Vec::new()));
    }
    let was = old.map(|old| old.code(&base.files, base)).unwrap_or_default();
    let mut is = script.code(&head.files, head);
    // For a new script, only its folder and what comes with it are worth reading.
    if old.is_none() {
        is.retain(|file| script.is_beside(file) || !base.files.contains(file));
    }
    let changed = PostPull::changed_code(script, [&was, &is]);
    if changed.is_empty() && old == new {
        let own = |snapshot: &'_ Snapshot<'_>| {
            snapshot
                .files
                .iter()
                .filter(|it| !it.path.starts_with(SOURCES_FOLDER))
                .cloned()
                .collect_vec()
        };
        change.detail = Some("runs again, since files of the repo change".to_owned());
        return (!is_listed && own(base) != own(head)).then(|| Effect::of(change, Vec::new()));
    }
    let blobs: [&dyn Blobs; 2] = [base, head];
    let files =
        changed.into_iter().map(|(path, files)| Pair::of_file(path, files, blobs)).collect_vec();
    let others =
        files.iter().filter(|it| it.name != script.path).map(|it| format!("`{}`", it.name));
    let message = match teamai_schemas::listed(others) {
        others if others.is_empty() => format!("runs `{}` after a pull with changes", script.path),
        others => {
            format!("runs `{}` after a pull with changes, and it can load {others}", script.path)
        }
    };
    let mut found =
        vec![Risk::new(RiskKind::Script, message).showing_diff(&risks::scripts(files.iter()))];
    found.extend(
        files
            .iter()
            .flat_map(|file| lines::of_file(&format!("{}{}", head.prefix, file.name), file)),
    );
    Some(Effect::of(change, found))
}

/// A row for each learning and wiki page that differs. Recall puts them before a model.
pub(super) fn knowledge<'a>([base, head]: &[Snapshot<'_>; 2]) -> Vec<Effect<'a>> {
    let both = base.files.iter().merge_join_by(&head.files, |a, b| a.path.cmp(&b.path));
    let effect = |files: EitherOrBoth<&TreeFile>| {
        let (path, files) = (&files.into_left().path, <[_; 2]>::from(files.left_and_right()));
        (files[0] != files[1]).then_some(())?;
        let address = Address::new(Kind::Knowledge, path.strip_suffix(".md").unwrap_or(path));
        let mut change = change(address, files.map(|file| file.is_some()), head, path);
        let pair = Pair::of_file("", files, [base, head]);
        let found = lines::of_file(&format!("{}{path}", head.prefix), &pair);
        change.diffs = if files[1].is_some() { diffs(&[pair]) } else { Vec::new() };
        Some(Effect::of(change, found))
    };
    both.filter_map(effect).collect()
}
