//! The files that a `Read` rule of the team keeps from the agent, whatever a command calls them.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use teamai_base::real_path;
use teamai_schemas::{Anchor, PathPattern, RuleEffect, Subject};

use crate::Setup;

/// How many files and folders outside the root are looked at for one rule, the nearest first.
const MOST_OUTSIDE: usize = 20_000;
const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

struct Rule<'a> {
    pattern: &'a PathPattern,
    asks: bool,
    /// Where the pattern starts, with links followed.
    bases: BTreeSet<PathBuf>,
    fits: Box<dyn Fn(&Path) -> bool + 'a>,
}

/// The team's denies and asks of `Read`.
pub(crate) struct Denied<'a> {
    root: &'a Path,
    rules: Vec<Rule<'a>>,
}

impl<'a> Denied<'a> {
    pub(crate) fn of(setup: &'a Setup) -> Self {
        let (root, machine) = (&*setup.root, &setup.machine);
        let rules = setup.resources.policy.rules.iter().filter_map(|rule| {
            let Subject::Read(pattern) = &rule.subject else { return None };
            let bases = match pattern.anchor {
                Anchor::Root => vec![root.ancestors().last()?],
                Anchor::Home => vec![&*machine.home],
                Anchor::Project => vec![root],
                Anchor::Directory => vec![root, &machine.cwd],
            };
            (rule.effect != RuleEffect::Allow).then(|| Rule {
                pattern,
                asks: rule.effect == RuleEffect::Ask,
                bases: bases.into_iter().map(real_path).collect(),
                fits: Box::new(pattern.matcher(true)),
            })
        });
        Self { root, rules: rules.collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// It need not exist.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        self.rules.iter().any(|rule| rule.covers(path))
    }

    /// The last part of each pattern, as a glob.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let globs = self.rules.iter().map(|rule| rule.pattern.glob.trim_end_matches("/**"));
        // Git knows no braces.
        let names = globs.map(|glob| if glob.contains('{') { "*" } else { glob });
        names.map(|glob| glob.rsplit('/').next().unwrap_or(glob))
    }

    /// Those that exist, with links followed. An ask does not cover what a call has `approved`.
    pub(crate) fn files(&self, approved: &[PathBuf]) -> BTreeSet<PathBuf> {
        let mut found = BTreeSet::new();
        let mut take = |path: &Path| {
            if !self.covers(path) {
                return false;
            }
            let (real, mut rules) =
                (real_path(path), self.rules.iter().filter(|it| it.covers(path)));
            let is_approved = || approved.iter().any(|it| real_path(it).starts_with(&real));
            let is_hidden = rules.any(|rule| !(rule.asks && is_approved()));
            // Hiding the root would leave the command no place to run in.
            let is_taken = is_hidden && !self.root.starts_with(&real);
            found.extend(is_taken.then_some(real));
            is_taken
        };
        let mut has_walked_root = false;
        for rule in &self.rules {
            let parts: Vec<&str> = rule.pattern.glob.trim_end_matches("/**").split('/').collect();
            let floats =
                rule.pattern.anchor == Anchor::Directory && !rule.pattern.glob.contains('/');
            let fixed =
                parts.iter().take_while(|part| !floats && !part.contains(WILDCARDS)).count();
            let crosses =
                floats || parts.iter().any(|part| part.contains("**") || part.contains('{'));
            let depth = if crosses { usize::MAX } else { parts.len() - fixed };
            for start in rule.bases.iter().map(|base| base.join(parts[..fixed].join("/"))) {
                let start: PathBuf = start.components().collect();
                let holds_root = crosses && self.root.starts_with(&start);
                if holds_root && !std::mem::replace(&mut has_walked_root, true) {
                    walk(self.root, depth, usize::MAX, &mut take);
                }
                if !(holds_root && start == self.root) {
                    let most = if start.starts_with(self.root) { usize::MAX } else { MOST_OUTSIDE };
                    walk(&start, depth, most, &mut take);
                }
            }
        }
        found
    }
}

impl Rule<'_> {
    fn covers(&self, path: &Path) -> bool {
        self.bases.iter().any(|base| path.strip_prefix(base).is_ok_and(&self.fits))
    }
}

/// Breadth first, from `start` itself. It enters no link, and no folder for which `take` is true.
fn walk(start: &Path, depth: usize, most: usize, take: &mut impl FnMut(&Path) -> bool) {
    let mut open = VecDeque::new();
    if start.exists() && !take(start) {
        open.push_back((start.to_owned(), depth));
    }
    let mut seen = 0;
    while let Some((folder, depth)) = open.pop_front().filter(|it| it.1 > 0 && seen < most) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            seen += 1;
            let path = entry.path();
            let is_special = entry.file_name() == ".git"
                || ["/proc", "/sys", "/dev"].iter().any(|it| path == Path::new(it));
            if !is_special && !take(&path) && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                open.push_back((path, depth - 1));
            }
        }
    }
}
