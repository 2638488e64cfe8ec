//! Finds the code in a skill: its scripts, what they can load, and what a tool starts by itself.

use serde_json::Value;

use super::frontmatter::Markdown;
use crate::embedded::is_hooks;
use crate::loadable::{is_inert, is_plugin_folder};
use crate::{Blobs, Embedded, SkillFile};

/// Where a plugin declares things without naming the file, each with whether they are hooks.
const USUAL_FILES: &[(&str, bool)] = &[
    ("hooks/hooks.json", true),
    ("hooks.json", true),
    ("monitors/monitors.json", true),
    (".mcp.json", false),
    ("mcp.json", false),
    (".lsp.json", false),
];

/// Marks the files that are code beside the scripts, and gives the skill's hooks and servers.
pub(super) fn read(files: &mut [SkillFile], main: &Markdown, blobs: &dyn Blobs) -> Vec<Embedded> {
    let declared = main.root().entries().filter_map(|it| Some((is_hooks(it.key)?, it.to_json())));
    let declared = Vec::from_iter(declared);
    let plugin = Plugin { files, blobs }.embedded();
    // No model stands between such a skill and its commands, so even its prose may be run.
    let starts_itself = plugin.is_some() || !declared.is_empty() || has_inline_command(main.body());
    if starts_itself || files.iter().any(|file| file.runs_code) {
        files.iter_mut().for_each(|file| file.runs_code |= starts_itself || !is_inert(&file.path));
    }
    let own = declared.iter().flat_map(|(hooks, value)| Embedded::within(value, *hooks));
    own.chain(plugin.into_iter().flatten()).collect()
}

/// A skill's files, as a tool reads those of a plugin.
struct Plugin<'a> {
    files: &'a [SkillFile],
    blobs: &'a dyn Blobs,
}

impl Plugin<'_> {
    /// `None` if the skill is no plugin.
    fn embedded(&self) -> Option<Vec<Embedded>> {
        let (mut found, mut is_plugin) = (Vec::new(), false);
        for file in self.files {
            let lower = file.path.to_ascii_lowercase();
            let (folder, rest) = lower.split_once('/').unwrap_or(("", &lower));
            if let Some(&(_, hooks)) = USUAL_FILES.iter().find(|(path, _)| *path == lower) {
                found.extend(self.follow(&file.path, |value| Embedded::within(value, hooks)));
            } else if rest == "plugin.json" && (folder.is_empty() || is_plugin_folder(folder)) {
                found.extend(self.follow(&file.path, |manifest| self.of_manifest(manifest)));
            } else if !is_plugin_folder(folder) {
                continue;
            }
            is_plugin = true;
        }
        // A plugin's own skills, commands and agents may declare more, and so may a skill in a skill.
        let is_page = |path: &str| {
            path.ends_with("/SKILL.md") || is_plugin && path.ends_with(".md") && path != "SKILL.md"
        };
        for page in self.files.iter().filter(|file| is_page(&file.path)) {
            let bytes = self.blobs.read(&page.blob).unwrap_or_default();
            let (fields, _) = super::read_markdown(&page.path, &bytes).unwrap_or_default();
            found.extend(Embedded::of_fields(&fields));
        }
        (is_plugin || !found.is_empty()).then_some(found)
    }

    /// A manifest holds hooks and servers, or the paths of files that do.
    fn of_manifest(&self, manifest: &Value) -> Vec<Embedded> {
        let sections = [manifest, &manifest["experimental"]];
        let fields = sections.into_iter().filter_map(Value::as_object).flatten();
        let mut found = Vec::new();
        for (hooks, value) in fields.filter_map(|(key, value)| Some((is_hooks(key)?, value))) {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for path in items.iter().filter_map(Value::as_str) {
                found.extend(self.follow(path, |value| Embedded::within(value, hooks)));
            }
            found.extend(Embedded::within(value, hooks));
        }
        found
    }

    fn follow(&self, path: &str, read: impl FnOnce(&Value) -> Vec<Embedded>) -> Vec<Embedded> {
        let file = self.files.iter().find(|file| file.path == path.trim_start_matches("./"));
        let bytes = file.and_then(|file| self.blobs.read(&file.blob).ok());
        let value =
            bytes.and_then(|it| teamai_documents::parse(teamai_documents::Format::Jsonc, &it));
        value.map_or_else(|| vec![Embedded::Unread(path.to_owned())], |value| read(&value))
    }
}

/// Claude Code runs !`command`, and a fence marked `!`, as it loads a skill. A code span that
/// merely ends in `!` is neither.
fn has_inline_command(body: &str) -> bool {
    body.match_indices('!').any(|(at, _)| {
        let (before, after) = (&body[..at], &body[at + 1..]);
        before.ends_with("```")
            || after.starts_with('`')
                && !before.ends_with(|c: char| c.is_alphanumeric() || c == '`')
    })
}
