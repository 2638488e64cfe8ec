//! Which files a tool may read and write.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use serde_json::json;
use teamai_core::real_path;
use teamai_schemas::{Effect, Permission, Subject, ToolCall, call_path};

use super::Workspace;
use crate::{Setup, sandbox};

/// `..` is taken out before links are followed, as the team's rules do, so both see one file.
pub(super) fn absolute(given: &str, workspace: &Workspace<'_>) -> PathBuf {
    let machine = &workspace.setup.machine;
    call_path(given, &machine.cwd, &machine.home)
}

/// From the working directory, if it is inside that.
pub(super) fn shown(path: &Path, workspace: &Workspace<'_>) -> String {
    path.strip_prefix(&workspace.setup.machine.cwd).unwrap_or(path).to_string_lossy().into_owned()
}

fn resolve(given: &str, workspace: &Workspace<'_>) -> Result<PathBuf, String> {
    let real = real_path(&absolute(given, workspace));
    // What `real_path` gave up on could still lead anywhere.
    if real.components().any(|it| it == Component::ParentDir)
        || real.ancestors().any(Path::is_symlink)
    {
        return Err(format!("{given} has links that cannot be followed to an end."));
    }
    Ok(real)
}

/// The file that `given` leads to, if it may be read.
pub(super) fn readable(given: &str, workspace: &Workspace<'_>) -> Result<PathBuf, String> {
    let real = resolve(given, workspace)?;
    may_read(given, &real, workspace).map(|()| real)
}

pub(super) fn may_read(given: &str, real: &Path, workspace: &Workspace<'_>) -> Result<(), String> {
    if is_in_any(real, &sandbox::hidden(workspace.setup)) {
        return Err(format!("{given} is among teamai's secrets and runs, which no tool may read."));
    }
    if workspace.shared.is_granted(real) { Ok(()) } else { confine(given, real, workspace) }
}

/// The file that `given` leads to, if it may be written.
pub(super) fn writable(given: &str, workspace: &Workspace<'_>) -> Result<PathBuf, String> {
    let (setup, real) = (workspace.setup, resolve(given, workspace)?);
    let mut protected = sandbox::protected(setup);
    protected.push(setup.root.join(".teamai"));
    if !(setup.has_lent_root() && real.starts_with(&setup.root)) {
        protected.extend([setup.machine.data(), real_path(&setup.machine.data())]);
    }
    protected.extend(sandbox::hidden(setup));
    let is_protected = |path: &Path| {
        let inside = path.strip_prefix(&setup.root).unwrap_or(path);
        folded(inside).any(|name| name == ".git" || name == "git~1") || is_in_any(path, &protected)
    };
    if is_protected(&real) || is_protected(&absolute(given, workspace)) {
        return Err(format!("{given} is protected: no file tool writes in .git or .teamai."));
    }
    confine(given, &real, workspace)?;
    setup.ties.as_ref().map_or(Ok(()), |ties| ties.before_write(&real)).map(|()| real)
}

fn confine(given: &str, real: &Path, workspace: &Workspace<'_>) -> Result<(), String> {
    let root = &workspace.setup.root;
    if workspace.mode.is_confined() && !real.starts_with(root) {
        return Err(format!("{given} is outside the root, {}.", root.display()));
    }
    Ok(())
}

/// Each name as the loosest file system reads it. Windows drops trailing dots and spaces and what
/// follows a colon, and macOS drops invisible characters.
fn folded(path: &Path) -> impl Iterator<Item = String> {
    let is_invisible = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    path.iter().map(move |name| {
        let name = name.to_string_lossy().replace(is_invisible, "").to_uppercase().to_lowercase();
        name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']).to_owned()
    })
}

fn is_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    // The last name rules out nearly every path, and a search asks about many.
    let names: Vec<String> = folded(path).collect();
    folders.iter().any(|folder| {
        let last = folded(Path::new(folder.file_name().unwrap_or_default())).next();
        last.is_none_or(|last| names.contains(&last))
            && names.starts_with(&folded(folder).collect::<Vec<_>>())
    })
}

/// The files that a search passes over, since it names none of them to the gate.
pub(super) struct Withheld<'a> {
    setup: &'a Setup,
    rules: Vec<Permission>,
    hidden: Vec<PathBuf>,
}

impl<'a> Withheld<'a> {
    pub(super) fn new(setup: &'a Setup) -> Self {
        let rules = setup.outfit.policy.rules.iter().filter(|rule| {
            rule.effect != Effect::Allow && matches!(rule.subject, Subject::Read(_))
        });
        Self { setup, rules: rules.cloned().collect(), hidden: sandbox::hidden(setup) }
    }

    /// Whether a search of the whole root could meet one.
    pub(super) fn may_be_in_root(&self) -> bool {
        !self.rules.is_empty() || self.hidden.iter().any(|it| it.starts_with(&self.setup.root))
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        let (root, home) = (&self.setup.root, &self.setup.machine.home);
        let is_ruled = || {
            let input = &json!({"file_path": path.to_string_lossy()});
            let call = ToolCall {
                tool: "Read",
                input,
                directory: &self.setup.machine.cwd,
                project: root,
                home,
                real: &real_path,
            };
            call.judge(&self.rules).is_some()
        };
        is_in_any(path, &self.hidden) || (!self.rules.is_empty() && is_ruled())
    }
}

/// Opens a regular file. A FIFO or a device could block for ever.
pub(super) fn open(given: &str, real: &Path) -> Result<File, String> {
    let cannot = |error: std::io::Error| format!("Cannot read {given}: {error}.");
    let about = real.metadata().map_err(cannot)?;
    if about.is_dir() {
        return Err(format!("{given} is a folder. Glob lists its files."));
    } else if !about.is_file() {
        return Err(format!("{given} is not a regular file."));
    }
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;

        let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed();
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags);
    }
    options.read(true).open(real).map_err(cannot)
}
