//! Which paths are safe to put on a member's disk, and which files are only litter.

use super::page::quoted;

/// The names under `.teamai/` that hold teamai's own state and programs.
const OWN: &[&str] = &[
    "applied",
    "attention.txt",
    "backups",
    "bin",
    "config.yaml",
    "credit",
    "crews",
    "drafts",
    "knowledge",
    "ledger.db",
    "lock",
    "models",
    "offers",
    "placed",
    "projects",
    "repos",
    "secrets",
    "sessions",
    "team-scripts",
    "teamai.lock",
    "unpublished",
    "unsent-votes",
    "usage",
    "workflows",
];

/// Says why a path may not be written anywhere, if so.
pub(super) fn refusal(path: &str) -> Option<String> {
    path.split('/').find(|part| is_unsafe(part)).map(|part| match part {
        "" => "the path has an empty part".to_owned(),
        part => format!("the path has the unsafe part {}", quoted(part)),
    })
}

fn is_unsafe(part: &str) -> bool {
    // Windows drops trailing dots and spaces, and knows `.git` as `git~1` too.
    let bare = part.trim_end_matches(['.', ' ']);
    bare.is_empty()
        || bare.eq_ignore_ascii_case(".git")
        || bare.eq_ignore_ascii_case("git~1")
        || part.contains(|c: char| c == '\\' || c.is_control() || (cfg!(windows) && c == ':'))
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.'))
}

/// Whether it is passed over in silence. An unsafe path is hidden too, and must be named.
pub(super) fn is_ignored(path: &str) -> bool {
    is_hidden(path) && refusal(path).is_none()
}

/// The first folder of a path, if it has one, and the rest.
pub(super) fn split_namespace(path: &str) -> (Option<&str>, &str) {
    path.split_once('/').map_or((None, path), |(namespace, rest)| (Some(namespace), rest))
}

/// Whether a file of a skill is one that is never delivered, such as a cache.
pub fn is_left_out(path: &str) -> bool {
    path.ends_with(".pyc")
        || path.split('/').any(|part| matches!(part, "node_modules" | "__pycache__" | ".DS_Store"))
}

pub(super) fn is_readme(name: &str) -> bool {
    name.split('.').next().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"))
}

/// Says why a name cannot be a namespace on every system, if so.
pub(super) fn namespace_refusal(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    let is_port = matches!(stem.split_at_checked(3), Some(("com" | "lpt", digit)) if matches!(digit.as_bytes(), [b'1'..=b'9']));
    let is_device = is_port || matches!(&*stem, "con" | "prn" | "aux" | "nul");
    if name.contains(['/', ':']) || is_unsafe(name) {
        Some("it is not one safe folder name")
    } else if name.ends_with(['.', ' ']) {
        Some("it ends in a dot or a space")
    } else {
        is_device.then_some("Windows keeps the name for a device")
    }
}

/// A destination that a team chose, made relative to the home or the project. Fails with the
/// reason.
pub(super) fn destination(written: &str) -> Result<String, &'static str> {
    let path = if written == "~" { "" } else { written.strip_prefix("~/").unwrap_or(written) };
    if path.starts_with(['/', '\\', '~']) || path.contains(':') {
        return Err("is absolute");
    }
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is = |part: &str, name: &str| part.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(name);
    let is_own =
        |rest: &[&str]| rest.first().is_none_or(|folder| OWN.iter().any(|own| is(folder, own)));
    match parts.as_slice() {
        [] => Err("names no folder"),
        _ if parts.contains(&"..") => Err("leaves the home or the project"),
        _ if parts.iter().any(|part| is(part, ".git") || is(part, ".ssh")) => {
            Err("is inside `.git` or `.ssh`")
        }
        _ if parts.iter().any(|part| is_unsafe(part)) => Err("has an unsafe part"),
        [first, rest @ ..] if is(first, ".teamai") && is_own(rest) => {
            Err("is where teamai keeps its own files")
        }
        _ => Ok(parts.join("/")),
    }
}
