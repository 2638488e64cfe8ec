//! Reads the files out of an `apply_patch` text, the edit format of OpenAI's models.

#[derive(Debug, Default)]
pub(crate) struct PatchedFile<'a> {
    pub(crate) path: &'a str,
    /// The patch adds it, or moves another file there.
    pub(super) created: bool,
    /// The lines of all its hunks, before and after.
    pub(super) old: String,
    pub(super) new: String,
}

pub(crate) fn files(patch: &str) -> Vec<PatchedFile<'_>> {
    let mut files: Vec<PatchedFile<'_>> = Vec::new();
    for line in patch.lines() {
        // Hosts accept an indented header. To report a file too many is the safer mistake.
        let header = line.trim().strip_prefix("***").and_then(|rest| rest.split_once(':'));
        let (verb, path) = header.unwrap_or_default();
        let verb: String = verb.split_whitespace().collect();
        let mut add = |path, created| {
            files.push(PatchedFile { path: str::trim(path), created, ..PatchedFile::default() });
        };
        if matches!(verb.as_str(), "AddFile" | "Moveto" | "UpdateFile" | "DeleteFile") {
            add(path, matches!(verb.as_str(), "AddFile" | "Moveto"));
        } else if let Some((from, to)) = path.split_once("->").filter(|_| verb == "MoveFile") {
            add(from, false);
            add(to, true);
        } else if let Some(file) = files.last_mut() {
            if let Some(text) = line.strip_prefix(['-', ' ']) {
                file.old.extend([text, "\n"]);
            }
            if let Some(text) = line.strip_prefix(['+', ' ']) {
                file.new.extend([text, "\n"]);
            }
        }
    }
    files
}
