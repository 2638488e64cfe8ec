//! The paths of `Read` and `Edit` rules, which are written as in `.gitignore`.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::InvalidRule;

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Where a pattern starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// `//x`
    Root,
    /// `~/x`
    Home,
    /// `/x`
    Project,
    /// `./x` or `x`
    Directory,
}

/// The path of a `Read` or an `Edit` rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathPattern {
    pub anchor: Anchor,
    /// From the anchor, without a slash at either end.
    pub glob: String,
}

impl PathPattern {
    pub(super) fn parse(text: &str) -> Result<Self, InvalidRule> {
        let starts = [
            ("//", Anchor::Root),
            ("~/", Anchor::Home),
            ("/", Anchor::Project),
            ("./", Anchor::Directory),
        ];
        let (glob, anchor) = (starts.into_iter())
            .find_map(|(start, anchor)| Some((text.strip_prefix(start)?, anchor)))
            .unwrap_or((text, Anchor::Directory));
        let glob = glob.trim_end_matches('/');
        let help = "write a glob, as in `./.env` or `src/**`";
        if glob.is_empty()
            || glob.contains(":*")
            || glob.starts_with('!')
            // Only these can make a glob invalid, and every hook call parses every rule.
            || (glob.contains(['[', '{', '}', '\\']) && builder(glob).build().is_err())
        {
            return Err(("its path is not a glob", help));
        }
        if glob.split('/').any(|part| matches!(part, "" | "." | "..")) {
            let help = "start outside the project with `~/` or `//`";
            return Err(("its path has an empty part, `.` or `..`", help));
        }
        Ok(Self { anchor, glob: glob.to_owned() })
    }

    /// A bare name stands for that name in any folder.
    fn floats(&self) -> bool {
        self.anchor == Anchor::Directory && !self.glob.contains('/')
    }

    /// The folder below the anchor that holds all that can match, or the one file that can.
    pub fn fixed_start(&self) -> PathBuf {
        let parts = self.glob.split('/').filter(|_| !self.floats());
        parts.take_while(|part| !part.contains(SPECIAL)).collect()
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|path| path.glob.split(SPECIAL).next().unwrap_or_default());
        let are_comparable = self.anchor == other.anchor && !self.floats() && !other.floats();
        !are_comparable || a.starts_with(b) || b.starts_with(a)
    }

    /// Tests a path from the anchor. What matches a folder matches all in it. With `widely`,
    /// `x/**` takes in `x` itself, and case counts only where the file system minds it.
    pub fn matcher(&self, widely: bool) -> impl Fn(&Path) -> bool + use<> {
        let glob = self.glob.strip_suffix("/**").filter(|_| widely).unwrap_or(&self.glob);
        let glob = if self.floats() { format!("**/{glob}") } else { glob.to_owned() };
        let folds = widely && cfg!(any(windows, target_os = "macos"));
        let glob = builder(&glob).case_insensitive(folds).build().ok();
        let matcher = glob.map(|glob| glob.compile_matcher());
        move |path| {
            let mut parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
            matcher.as_ref().is_some_and(|matcher| parts.any(|part| matcher.is_match(part)))
        }
    }
}

fn builder(glob: &str) -> GlobBuilder<'_> {
    let mut builder = GlobBuilder::new(glob);
    builder.literal_separator(true).backslash_escape(true);
    builder
}
