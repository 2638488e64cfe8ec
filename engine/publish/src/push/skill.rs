//! A skill's folder, on its way to the team.

use std::collections::BTreeSet;
use std::path::Path;

use teamai_schemas::{Resource, is_left_out, read_markdown, split_frontmatter};

use super::copies::EditedFile;
use super::{Patch, Refusal};

pub(super) const CONTRIBUTORS: &str = "CONTRIBUTORS";

pub(super) fn folder(skill: &Resource) -> String {
    let path = &skill.source.path;
    path.strip_suffix("/SKILL.md").unwrap_or(path).to_owned()
}

/// The plain files below `folder` that are `wanted`, as additions, and the names of what `stays`.
/// Links are the member's own.
pub(super) fn files_in(
    folder: &Path,
    stays: &dyn Fn(&str) -> Option<String>,
    wanted: &dyn Fn(&Path) -> bool,
) -> (Vec<EditedFile>, BTreeSet<String>) {
    let (mut files, mut staying) = (Vec::new(), BTreeSet::new());
    let mut open = vec![(folder.to_owned(), String::new())];
    while let Some((folder, prefix)) = open.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, name) =
                (entry.path(), prefix.clone() + &entry.file_name().to_string_lossy());
            if is_left_out(&name) || entry.file_name() == ".git" {
                continue;
            }
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let name = name + if is_folder { "/" } else { "" };
            if let Some(own) = wanted(&path).then(|| stays(&name)).flatten() {
                staying.insert(own);
            } else if is_folder {
                open.push((path, name));
            } else if wanted(&path) {
                files.extend(EditedFile::added(path, name));
            }
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    (files, staying)
}

/// Fills in the frontmatter, and adds the member to the skill's contributors.
pub(super) fn complete(folder: &str, patch: &mut Patch<'_>) -> Result<(), Refusal> {
    let (main, name) = (format!("{folder}/SKILL.md"), folder.rsplit('/').next().unwrap_or(folder));
    if let Some((bytes, executable)) = patch.get(&main)?
        && let Some(filled) = filled_in(name, &bytes)
    {
        patch.set(&main, Some((filled.into_bytes(), executable)))?;
    }
    let list = format!("{folder}/{CONTRIBUTORS}");
    let known = patch.get(&list)?.unwrap_or_default().0;
    let username = patch.scan.site.install.username();
    with_contributor(&known, username).map_or(Ok(()), |new| patch.set(&list, Some((new, false))))
}

/// `None` if the list has them already.
pub(super) fn with_contributor(list: &[u8], username: &str) -> Option<Vec<u8>> {
    let known = String::from_utf8_lossy(list);
    let gap = if known.is_empty() || known.ends_with('\n') { "" } else { "\n" };
    let is_new = known.lines().all(|line| line.trim() != username);
    is_new.then(|| format!("{known}{gap}{username}\n").into_bytes())
}

/// `SKILL.md` with a name and a description. `None` if it has both, or cannot be read.
pub(crate) fn filled_in(name: &str, bytes: &[u8]) -> Option<String> {
    let (fields, body) = read_markdown("SKILL.md", bytes).ok()?;
    let (text, false) = teamai_secrets::decode(bytes) else { return None };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let telling = |line: &&str| line.starts_with('#') || line.chars().count() > 10;
    let lines = body.lines().map(str::trim).filter(telling);
    let first = lines.map(|line| line.trim_start_matches(['#', ' '])).find(|line| !line.is_empty());
    let description = match first {
        Some(line) if line.chars().count() > 80 => format!("{line:.77}..."),
        Some(line) => line.to_owned(),
        None => format!("{name} skill"),
    };
    let mut lines = String::new();
    for (key, value) in [("name", name), ("description", &description)] {
        if !fields.contains_key(key) {
            lines += &format!("{key}: {}{newline}", teamai_providers::yaml_scalar(value));
        }
    }
    if lines.is_empty() {
        return None;
    }
    Some(match split_frontmatter(&text).0.rfind("---") {
        Some(fence) => [&text[..fence], &lines, &text[fence..]].concat(),
        None => format!("---{newline}{lines}---{newline}{newline}{text}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_missing_is_filled_in() {
        let filled = |text: &str| filled_in("pg", text.as_bytes());
        assert_eq!(
            filled("# Tune: it\n").unwrap(),
            "---\nname: pg\ndescription: \"Tune: it\"\n---\n\n# Tune: it\n"
        );
        assert_eq!(
            filled("---\r\nname: x # mine\r\n---\r\nShort\r\n").unwrap(),
            "---\r\nname: x # mine\r\ndescription: pg skill\r\n---\r\nShort\r\n"
        );
        assert!(filled(&"word ".repeat(30)).unwrap().contains("word wo...\n"));
        assert_eq!(filled("---\nname: a\ndescription: b\n---\n"), None);
    }
}
