//! Looks on the disk for a denied file among those that a call takes through a glob or a folder.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use globset::Glob;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use regex_lite::RegexBuilder;
use teamai_base::real_path;
use teamai_schemas::{Permission, Subject, Sweep, ToolCall, printable};

/// How long the look may take. Every tool waits longer than this for a hook.
const LONGEST: Duration = Duration::from_secs(10);
/// A larger file counts as matching a search, unread.
const LARGEST: u64 = 1 << 20;

/// The first of `rules` that covers a file which `call` takes unnamed, with advice for the agent.
/// `tool_skips_ignored` says whether the host's own search tool leaves out what git ignores.
pub fn swept<'r>(
    call: &ToolCall<'_>,
    rules: &'r [Permission],
    tool_skips_ignored: bool,
) -> Option<(&'r Permission, String)> {
    if !rules.iter().any(|rule| matches!(rule.subject, Subject::Read(_) | Subject::Edit(_))) {
        return None;
    }
    let deadline = Instant::now() + LONGEST;
    call.sweeps().into_iter().find_map(|mut sweep| {
        sweep.skips_ignored |= tool_skips_ignored && call.tool == "Grep";
        let covers: Vec<_> =
            rules.iter().filter_map(|rule| CoveredFiles::of(rule, call, &sweep)).collect();
        let first = covers.first()?.rule;
        let starts: Vec<PathBuf> = covers.iter().flat_map(|it| it.starts.clone()).collect();
        let roots = expand(&sweep.path, deadline);
        for file in roots.iter().flat_map(|root| walk(root, &sweep, starts.clone())) {
            if Instant::now() > deadline {
                break;
            }
            let cover = covers.iter().find(|cover| cover.has(&file));
            if let Some(cover) = cover.filter(|_| is_shown(&file, &sweep.patterns)) {
                let file = file.strip_prefix(real_path(call.directory)).unwrap_or(&file);
                let file = printable(&file.to_string_lossy()).into_owned();
                let advice = format!("This call would take in {file}. Narrow it to other files.");
                return Some((cover.rule, advice));
            }
        }
        let advice = "This call takes in too many files to check. Narrow it to a smaller folder.";
        (Instant::now() > deadline).then(|| (first, advice.to_owned()))
    })
}

/// The files that one rule covers.
struct CoveredFiles<'r> {
    rule: &'r Permission,
    bases: Vec<PathBuf>,
    /// Each of them is at or below one of these.
    starts: Vec<PathBuf>,
    fits: Box<dyn Fn(&Path) -> bool>,
}

impl<'r> CoveredFiles<'r> {
    fn of(rule: &'r Permission, call: &ToolCall<'_>, sweep: &Sweep) -> Option<Self> {
        let ((Subject::Read(pattern), false) | (Subject::Edit(pattern), true)) =
            (&rule.subject, sweep.edits)
        else {
            return None;
        };
        let bases = call.bases(pattern, true);
        let starts = bases.iter().map(|base| base.join(pattern.fixed_start())).collect();
        Some(Self { rule, bases, starts, fits: Box::new(pattern.matcher(true)) })
    }

    fn has(&self, file: &Path) -> bool {
        self.bases.iter().any(|base| file.strip_prefix(base).is_ok_and(&self.fits))
    }
}

/// The paths that a shell would put in the place of `path`, and `path` itself.
fn expand(path: &Path, deadline: Instant) -> Vec<PathBuf> {
    let list = |folder: &Path, depth| {
        let mut walk = WalkBuilder::new(folder);
        let found = walk.standard_filters(false).max_depth(depth).build().flatten();
        found.take_while(move |_| Instant::now() < deadline)
    };
    let mut found = vec![PathBuf::new()];
    for part in path.components() {
        let text = part.as_os_str().to_string_lossy();
        let glob = text.contains(['*', '?', '[', '{']).then(|| Glob::new(&text).ok()).flatten();
        let glob = glob.map(|glob| glob.compile_matcher());
        let step = |folder: &PathBuf| {
            let mut next = vec![folder.join(part)];
            if let Some(glob) = &glob {
                let is_deep = text == "**";
                let fits = |entry: &ignore::DirEntry| {
                    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                    let is_asked = !is_hidden || !text.starts_with(['*', '?', '[']);
                    is_deep || (entry.depth() == 1 && is_asked && glob.is_match(entry.file_name()))
                };
                let entries = list(folder, (!is_deep).then_some(1)).filter(fits);
                next.extend(entries.map(ignore::DirEntry::into_path));
            }
            next
        };
        found = found.iter().flat_map(step).filter(|path| path.exists()).collect();
    }
    found
}

/// What the sweep takes of `root`, at or below any of `starts`. Links in `root` are followed.
fn walk(root: &Path, sweep: &Sweep, starts: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> + use<> {
    let (link, root) = (root.is_symlink().then(|| root.to_owned()), real_path(root));
    let mut filters = OverrideBuilder::new(&root);
    let is_valid = sweep.filters.iter().all(|glob| filters.add(glob).is_ok());
    let mut walk = WalkBuilder::new(&root);
    if let Some(filters) = filters.build().ok().filter(|_| is_valid) {
        walk.overrides(filters);
    }
    // Some disks ignore case.
    let lower = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
    let starts: Vec<PathBuf> = starts.iter().map(|start| lower(start)).collect();
    walk.standard_filters(sweep.skips_ignored).hidden(sweep.skips_hidden);
    walk.max_depth((!sweep.recursive).then_some(0)).filter_entry(move |entry| {
        let path = lower(entry.path());
        starts.iter().any(|start| start.starts_with(&path) || path.starts_with(start))
    });
    let files = walk.build().flatten().filter(|it| it.file_type().is_some_and(|it| !it.is_dir()));
    link.into_iter().chain(files.map(ignore::DirEntry::into_path))
}

/// Whether a search for any of `patterns` may show a line of the file, in any dialect of regex.
fn is_shown(file: &Path, patterns: &[String]) -> bool {
    let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST);
    let bytes = (is_small && !patterns.is_empty()).then(|| std::fs::read(file).ok()).flatten();
    let Some(bytes) = bytes else { return true };
    let text = teamai_secrets::decode(&bytes).0.replace("\r\n", "\n");
    let finds = |pattern: &str| {
        let regex = RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).build();
        regex.ok().map(|regex| regex.is_match(&text))
    };
    patterns.iter().flat_map(|pattern| pattern.split('\n')).any(|pattern| {
        let unescape = |text: String, c: char| text.replace(&format!("\\{c}"), &c.to_string());
        let basic = "|(){}+?".chars().fold(pattern.to_owned(), unescape);
        let readings = [finds(pattern), finds(&basic)];
        // What the shell fills in could be anything.
        let is_unknown = readings == [None; 2] || pattern.trim_end_matches('$').contains('$');
        is_unknown
            || readings.contains(&Some(true))
            || text.to_lowercase().contains(&pattern.to_lowercase())
    })
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::{Value, json};
    use teamai_schemas::RuleEffect;

    use super::*;
    use crate::testing::write;

    fn taken(tool: &str, input: Value) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let root = &real_path(folder.path());
        for (path, text) in [
            (".git/HEAD", ""),
            (".gitignore", ".env\n"),
            (".env", "DB_URL=hush\n"),
            ("config/secrets.yml", "token: hush\n"),
            ("config/app.yml", "name: app\n"),
            ("db/migrations/1.sql", ""),
            ("src/a.ts", "DB_URL token\n"),
        ] {
            write(&root.join(path), text);
        }
        std::os::unix::fs::symlink("config", root.join("linked")).unwrap();
        let rules = ["Read(./.env)", "Read(/config/secrets.yml)", "Edit(/db/migrations/**)"];
        let rules = rules.map(|text| Permission::parse(RuleEffect::Deny, text).unwrap());
        let (input, real) = (&input, &real_path);
        let call = ToolCall { tool, input, directory: root, project: root, home: root, real };
        swept(&call, &rules, false).map(|(_, advice)| advice)
    }

    #[test]
    fn a_glob_or_a_folder_is_refused_for_the_denied_file_in_it() {
        for (command, file) in [
            ("cat .env*", ".env"),
            ("cat .{env,x}", ".env"),
            ("head < .en?", ".env"),
            ("cd config && cat *.yml", "config/secrets.yml"),
            ("cat l*/s*", "config/secrets.yml"),
            ("cat **/*.yml", "config/secrets.yml"),
            ("grep -rn db_url .", ".env"),
            ("grep -A 3 -r 'nothing\\|DB_URL'", ".env"),
            ("grep -rv nothing config", "config/secrets.yml"),
            ("grep -r \"$WORD\" linked/", "config/secrets.yml"),
            ("grep token config/*", "config/secrets.yml"),
            ("rg -e 'tok.n'", "config/secrets.yml"),
            ("rg -uu DB_URL", ".env"),
            ("rg -g '.env' DB_URL", ".env"),
            ("git grep token", "config/secrets.yml"),
            ("cp -r config /tmp/x", "config/secrets.yml"),
            ("rm -rf db", "db/migrations/1.sql"),
            ("sudo mv d* old", "db/migrations/1.sql"),
            ("sed -i s/a/b/ db/*/*.sql", "db/migrations/1.sql"),
        ] {
            let advice = taken("Bash", json!({"command": command})).unwrap_or_default();
            assert!(advice.contains(&format!(" {file}.")), "{command}: {advice}");
        }
        assert!(taken("Grep", json!({"pattern": "DB_.RL"})).is_some());
        assert!(
            taken("Grep", json!({"queries": ["x9", "token"], "include": "*.ts,*.yml"})).is_some()
        );
        assert!(taken("Grep", json!({"path": "config"})).is_some());
        assert!(taken("Read", json!({"file_path": "config/*"})).is_some());
    }

    #[test]
    fn a_call_that_shows_nothing_of_a_denied_file_goes_ahead() {
        for command in [
            "cat * config/a*",
            "ls -R . .env*",
            "grep -rn nothing .",
            "grep DB_URL",
            "grep -r token src",
            "grep -r --include='*.ts' DB_URL .",
            "grep -r --exclude .env DB_URL .",
            "rg DB_URL",
            "rg --hidden DB_URL",
            "rg -g '!secrets.yml' token",
            "rg --files",
            "cat db/*/*",
            "cp -r src db && mv src/a.ts . && rm -rf src config",
        ] {
            assert_eq!(taken("Bash", json!({"command": command})), None, "{command}");
        }
        assert_eq!(taken("Grep", json!({"pattern": "token", "glob": "src/**"})), None);
        assert_eq!(taken("Glob", json!({"pattern": "**"})), None);
    }
}
