//! Which of a project's files the member has agreed to. Anyone who can commit writes those files,
//! so until then they may only tighten what the member chose.
//!
//! An agreement is an empty file in `~/.teamai/trusted/`, named by a hash of the project's folder
//! and of the content. A changed file, or the same one in another project, has none.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use teamai_base::{Error, Machine, Result, real_path};
use teamai_core::Git;
use teamai_schemas::listed;

/// What a tool takes from a project, and lets run a program or allow a call. Codex has a gate of its
/// own for that, also when it is headless.
pub(crate) const TOOLS: [(&str, &str, &[&str]); 2] = [
    ("claude", "Claude Code", &[".claude", ".mcp.json"]),
    ("opencode", "OpenCode", &[".opencode", "opencode.json", "opencode.jsonc"]),
];

/// With one of these, a skill, a command or an agent is more than text.
const POWERS: [&str; 6] =
    ["allowed-tools", "hooks", "mcpservers", "permission", "permissionmode", "model"];

/// Something in a project that is not applied until the member agrees to it.
#[derive(Clone, Debug)]
pub struct Untrusted {
    /// From the top of the project.
    pub files: Vec<String>,
    /// What it would do, in words that follow the files' names.
    pub effect: String,
    /// The text, if it is one short file.
    pub quoted: Option<String>,
    mark: PathBuf,
}

impl Untrusted {
    /// `None` if the member has agreed to this content here.
    pub(crate) fn of(
        machine: &Machine,
        project: &Path,
        files: Vec<(String, Vec<u8>)>,
        effect: String,
    ) -> Option<Self> {
        let mut hash = Sha256::new_with_prefix(project.as_os_str().as_encoded_bytes());
        for (name, bytes) in &files {
            hash.update(format!("\0{name}\0"));
            hash.update(Sha256::digest(bytes));
        }
        let mark = machine.data().join("trusted").join(hex::encode(hash.finalize()));
        let quoted = match &files[..] {
            [(_, bytes)] if bytes.len() < 4_000 => String::from_utf8(bytes.clone()).ok(),
            _ => None,
        };
        let files = files.into_iter().map(|(name, _)| name).collect();
        (!mark.exists()).then_some(Self { files, effect, quoted, mark })
    }

    pub fn describe(&self) -> String {
        let mut names: Vec<String> = self.files.iter().take(5).cloned().collect();
        names.extend((self.files.len() > 5).then(|| format!("{} more", self.files.len() - 5)));
        teamai_schemas::printable(&format!("{} {}", listed(names), self.effect)).to_string()
    }

    pub fn warning(&self) -> String {
        format!(
            "The project's {}. That is not applied until you agree with `teamai run --trust-project`.",
            self.describe()
        )
    }

    pub fn agree(&self) -> Result<()> {
        let made = self.mark.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(&self.mark, "")).map_err(Error::io("write", &self.mark))
    }
}

/// The tracked files that would make this tool run or allow something. A tool asks about a new
/// project when a person starts it, and not when it is headless.
pub(crate) fn files_of_tool(
    tool: &str,
    machine: &Machine,
    root: &Path,
    project: &Path,
) -> Option<Untrusted> {
    let (_, name, places) = TOOLS.iter().find(|(id, ..)| *id == tool)?;
    let top = root.ancestors().find(|at| at.join(".git").exists())?;
    let tracked = tracked(top, places);
    // Git lists a link or a submodule, and not what is in it.
    let files = tracked.iter().flat_map(|name| {
        let mut walk = ignore::WalkBuilder::new(top.join(name));
        let is_near = top.join(name).is_file() || real_path(&top.join(name)).starts_with(top);
        walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
        walk.max_depth(Some(if is_near { 8 } else { 0 })).build().flatten()
    });
    let files = files.map(ignore::DirEntry::into_path).filter_map(|file| {
        let bytes = if file.is_file() { fs::read(&file).ok()? } else { Vec::new() };
        Some((file.strip_prefix(top).ok()?.to_string_lossy().into_owned(), bytes))
    });
    let files: Vec<_> = files.filter(|(name, bytes)| has_power(name, bytes)).collect();
    let effect = format!("could have {name} run or allow more in a workflow or a crew");

    (!files.is_empty()).then(|| Untrusted::of(machine, project, files, effect))?
}

/// The files at or under one of these names, in any folder.
fn tracked(top: &Path, places: &[&str]) -> Vec<String> {
    let patterns =
        places.iter().flat_map(|it| ["", "/**"].map(|end| format!(":(glob,icase)**/{it}{end}")));
    let patterns: Vec<String> = patterns.collect();
    let mut words = vec!["-c", "core.fsmonitor=false", "ls-files", "-z", "--"];
    words.extend(patterns.iter().map(String::as_str));
    // Where git cannot say, they may all be tracked.
    let names = Git::in_folder(top).run(&words).unwrap_or_else(|_| places.join("\0").into());
    String::from_utf8_lossy(&names).split_terminator('\0').map(Into::into).collect()
}

fn has_power(name: &str, bytes: &[u8]) -> bool {
    let (name, text) = (name.to_lowercase(), String::from_utf8_lossy(bytes).to_lowercase());
    match name.rsplit('.').next() {
        Some("md") => {
            let front = teamai_secrets::without_bom(&text).trim_start().strip_prefix("---");
            let front = front.and_then(|rest| rest.split("\n---").next()).unwrap_or_default();
            let has_colon = |rest: &str| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':');
            let is_key = |key: &&str| {
                front.match_indices(*key).any(|(at, _)| has_colon(&front[at + key.len()..]))
            };
            POWERS.iter().any(is_key) || front.contains('\\') || text.contains("!`")
        }
        // A skill's other files are only read, unless they make it a plugin.
        _ if name.contains("/skills/") => {
            ["/plugin.json", "/hooks.json", "/.mcp.json"].iter().any(|end| name.ends_with(end))
        }
        _ => true,
    }
}
