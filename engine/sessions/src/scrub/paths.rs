//! Writes local paths as `<repo>`, `<tmp>` and `~`.

use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use teamai_base::{Machine, real_path};

const TEMPORARY: &[&str] = &["/tmp", "/private/tmp", "/var/tmp", "/private/var/tmp"];
/// What follows each is some person's home.
const HOMES: &[&str] = &["/home/", "/Users/", "C:\\Users\\", "C:\\\\Users\\\\", "C:/Users/"];
const IN_FILE_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'?').add(b'%');
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Each spelling of a folder, with what stands for it.
pub(crate) struct Paths(Vec<(String, &'static str)>, Option<AhoCorasick>);

impl Paths {
    /// `repos` are the folders in which the session worked.
    pub(crate) fn new(machine: &Machine, repos: &[&Path]) -> Self {
        let named = |names: &'static [&str]| {
            names.iter().filter_map(|it| machine.variable(it)).map(Path::new)
        };
        let homes = named(&["HOME", "USERPROFILE"]).chain([machine.home.as_path()]);
        let temporary = named(&["TMPDIR", "TEMP", "TMP"]).chain(TEMPORARY.iter().map(Path::new));
        // A session in the home is in no repo, so the home comes first.
        let folders = (homes.map(|it| (it, "~")))
            .chain(temporary.map(|it| (it, "<tmp>")))
            .chain(repos.iter().map(|it| (*it, "<repo>")));
        let folders = folders.filter(|(folder, _)| folder.has_root() && folder.parent().is_some());
        let mut all: Vec<(String, &str)> = Vec::new();
        for (folder, sign) in folders {
            for spelling in [folder, &real_path(folder)].into_iter().flat_map(spellings) {
                if all.iter().all(|(known, _)| *known != spelling) {
                    all.push((spelling, sign));
                }
            }
        }
        all.extend(HOMES.iter().map(|start| ((*start).to_owned(), "~")));
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::Standard)
            .build(all.iter().map(|(it, _)| it));
        Self(all, finder.ok())
    }

    pub(super) fn replace(&self, text: &str) -> String {
        // Only patterns of many gigabytes fail to build. Even then no path may get through.
        let Some(finder) = &self.1 else { return String::new() };
        let mut found: Vec<(usize, usize, &str)> = Vec::new();
        for at in finder.find_overlapping_iter(text) {
            let (spelling, sign) = &self.0[at.pattern().as_usize()];
            let (before, after) = (&text[..at.start()], &text[at.end()..]);
            let name = after.len() - after.trim_start_matches(|c| is_part(c) || c == '.').len();
            let name = after[..name].trim_end_matches('.').len();
            let is_home = HOMES.contains(&spelling.as_str());
            // A short one, such as `/tmp`, is also a part of other paths.
            let is_short = is_home || spelling.matches(['/', '\\', '-', '%']).count() < 2;
            let ends = if spelling.starts_with('-') {
                !after.starts_with(char::is_alphanumeric)
            } else {
                name == 0
            };
            if (!is_short || starts_path(before)) && ends != is_home {
                found.push((at.start(), at.end() + if is_home { name } else { 0 }, sign));
            }
        }
        found.sort_by_key(|(start, end, _)| (*start, std::cmp::Reverse(*end)));
        let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
        for (start, end, sign) in found {
            if start >= done {
                clean.extend([&text[done..start], sign]);
                done = end;
            }
        }
        clean + &text[done..]
    }
}

fn is_part(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

fn starts_path(before: &str) -> bool {
    // After a line break or a tab that is written as an escape, or after a flag such as `-I`.
    let is_flag =
        || before.strip_suffix(char::is_alphabetic).is_some_and(|rest| rest.ends_with(" -"));
    ["\\n", "\\t", "\\r"].iter().any(|escape| before.ends_with(escape))
        || is_flag()
        || !before.ends_with(|c: char| c.is_ascii_alphanumeric() || "_.~".contains(c))
}

fn spellings(folder: &Path) -> Vec<String> {
    let plain = folder.to_string_lossy().trim_end_matches(['/', '\\']).to_owned();
    let forward = plain.replace('\\', "/");
    let mut all = vec![
        plain.replace('\\', "\\\\"),
        plain.replace(' ', "\\ "),
        forward.replace('/', "\\/"),
        utf8_percent_encode(&forward, IN_FILE_URL).to_string(),
    ];
    if folder.components().count() > 2 {
        all.push(utf8_percent_encode(&plain, IN_QUERY).to_string());
        // As Claude Code names a project's folder in its home.
        all.push(plain.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
    }
    all.extend([plain, forward]);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clean(text: &str) -> String {
        let variables = [("TMPDIR".to_owned(), "/var/folders/ab/T/".to_owned())].into();
        let machine = Machine { home: "/home/ana b".into(), cwd: "/".into(), variables };
        Paths::new(&machine, &[Path::new("/home/ana b/app"), Path::new("/")]).replace(text)
    }

    #[test]
    fn the_longest_folder_wins_in_every_spelling() {
        for (text, expected) in [
            ("/home/ana b/app/src /home/ana b/apple /home/ana b.", "<repo>/src ~/apple ~."),
            ("file:///home/ana%20b/app/a cd /home/ana\\ b/x", "file://<repo>/a cd ~/x"),
            (
                "a\\n/tmp/x -I/tmp /var/folders/ab/T/y 在/tmp/z",
                "a\\n<tmp>/x -I<tmp> <tmp>/y 在<tmp>/z",
            ),
            ("/home/bob.k/x /Users/eve C:\\Users\\eve\\x", "~/x ~ ~\\x"),
            (
                "projects/-home-ana-b-app/s.jsonl -home-ana-b-other",
                "projects/<repo>/s.jsonl ~-other",
            ),
            ("%2Fhome%2Fana%20b%2Fx \\/home\\/ana b\\/x", "~%2Fx ~\\/x"),
        ] {
            assert_eq!(clean(text), expected);
        }
    }
}
