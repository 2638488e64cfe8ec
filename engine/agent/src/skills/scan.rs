//! Searches one folder for skills.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use teamai_base::real_path;

use super::{MAIN, SkillCopy, SkillPlace};
use crate::Setup;

const DEEPEST: usize = 6;
const MOST_FOLDERS: usize = 2000;
/// In bytes.
const LARGEST: u64 = 1 << 20;

pub(super) const LEADS_OUT: &str = "it is a link that leads out of the project; copy the skill \
    here, or link it from ~/.agents/skills";

/// Breadth first, by name. `seen` holds the skills met so far, under any name for their folder.
pub(super) fn scan(
    setup: &Setup,
    place: &SkillPlace,
    seen: &mut HashSet<(String, PathBuf)>,
    warnings: &mut Vec<String>,
) -> Vec<SkillCopy> {
    let Some(top) = place.path.as_ref().filter(|_| place.exists) else { return Vec::new() };
    let is_inside = |real: &Path| {
        place.fence.as_ref().is_none_or(|fence| fence.iter().any(|it| real.starts_with(it)))
    };
    let home = real_path(&setup.machine.home);
    let (mut found, mut walked, mut count) = (Vec::new(), HashSet::new(), 0);
    let mut queue = VecDeque::from([(top.clone(), 0)]);
    while let Some((folder, depth)) = queue.pop_front() {
        count += 1;
        if count > MOST_FOLDERS {
            warnings.push(format!(
                "The search for skills in {} stopped after {MOST_FOLDERS} folders. Move out those that hold no skill.",
                top.display()
            ));
            break;
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let copy = SkillCopy::new(&name, place.origin, folder.clone());
        let at = |path: &Path| SkillCopy { path: Some(path.to_owned()), ..copy.clone() };
        let (real, main) = (real_path(&folder), folder.join(MAIN));
        if !folder.is_dir() {
            let problem = "it is a link that leads nowhere; mend or remove it";
            found.push(at(folder.parent().unwrap_or(top)).skipped(problem));
        } else if !is_inside(&real) {
            found.push(at(&folder).skipped(LEADS_OUT));
        } else if depth > 0 && main.symlink_metadata().is_ok() {
            if !seen.insert((name.to_string(), real.clone())) {
                continue;
            }
            // The agent may read all that is in a skill's folder.
            let bytes = if home.starts_with(&real) {
                Err("its folder holds your whole home; give the skill one of its own".to_owned())
            } else if !is_inside(&real_path(&main)) {
                Err(LEADS_OUT.to_owned())
            } else {
                read(&main)
            };
            found.push(
                bytes.map_or_else(|why| at(&folder).skipped(why), |it| copy.clone().read(&it)),
            );
        } else if walked.insert(real) {
            let listing = fs::read_dir(&folder).map_err(|error| {
                warnings.push(format!("Cannot search {} for skills: {error}.", folder.display()));
            });
            let mut entries: Vec<_> = listing.into_iter().flatten().flatten().collect();
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            for entry in entries {
                let (name, path) = (entry.file_name(), entry.path());
                let is_below =
                    |kind: fs::FileType| kind.is_dir() || (kind.is_symlink() && !path.is_file());
                if name.eq_ignore_ascii_case(MAIN) && path.is_file() {
                    found.push(at(&path).skipped(match depth {
                        0 => format!("a skill needs a folder of its own; move it to NAME/{MAIN}"),
                        _ => format!("its file is misnamed; rename it to {MAIN}"),
                    }));
                } else if depth < DEEPEST
                    && !name.as_encoded_bytes().starts_with(b".")
                    && entry.file_type().is_ok_and(is_below)
                {
                    queue.push_back((path, depth + 1));
                }
            }
        }
    }
    found
}

fn read(main: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("its {MAIN} cannot be read: {error}");
    let about = main.metadata().map_err(unreadable)?;
    if !about.is_file() {
        return Err(format!("its {MAIN} is not a file"));
    }
    if about.len() > LARGEST {
        return Err(format!("its {MAIN} is over 1 MiB; move the detail into files beside it"));
    }
    fs::read(main).map_err(unreadable)
}
