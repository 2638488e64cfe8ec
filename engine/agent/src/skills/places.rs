//! Where skills are looked for, and in which order.

use std::path::PathBuf;

use serde::Serialize;
use teamai_base::{Error, Result, real_path};

use crate::Setup;
use crate::settings::SkillProfile;

const SHARED: &str = ".agents/skills";
const PROJECT: &[&str] =
    &[".config/agent/skills", SHARED, ".claude/skills", ".opencode/skill", ".opencode/skills"];
const USER: &[&str] =
    &[".config/agent/skills", SHARED, ".claude/skills", ".config/opencode/skills"];
const EXTENDED: &[&str] = &[".codex/skills", ".gemini/skills", ".hermes/skills"];

/// Where a skill comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum SkillOrigin {
    Project,
    /// One of `skill_search_dirs`.
    Custom,
    Team,
    User,
    BuiltIn,
}

/// One step of the search.
#[derive(Clone, Debug, Serialize)]
pub struct SkillPlace {
    pub origin: SkillOrigin,
    /// `None` for the team's and the built-in skills.
    pub path: Option<PathBuf>,
    pub exists: bool,
    /// Where its links may lead. `None` is anywhere, for the member's own folders.
    #[serde(skip)]
    pub(super) fence: Option<Vec<PathBuf>>,
}

impl SkillPlace {
    /// The first comes first.
    pub fn all(setup: &Setup) -> Result<Vec<Self>> {
        let (root, home) = (&setup.root, &setup.machine.home);
        let profile = setup.settings.skill_source_profile.unwrap_or_default();
        let more = if profile == SkillProfile::Extended { EXTENDED } else { &[] };
        let user: Vec<PathBuf> = USER.iter().chain(more).map(|it| home.join(it)).collect();
        // The agent may read these in any case.
        let open: Vec<PathBuf> =
            user.iter().map(|it| real_path(it)).chain([root.clone()]).collect();
        let folder = |origin, path: PathBuf, own: Option<PathBuf>| {
            let fence = own.map(|own| open.iter().cloned().chain([own]).collect());
            Self { origin, exists: path.is_dir(), path: Some(path), fence }
        };
        let packed = |origin, exists| Self { origin, path: None, exists, fence: None };
        let team = packed(SkillOrigin::Team, setup.resources.install.is_some());
        let built_in = packed(SkillOrigin::BuiltIn, true);

        let listed = setup.settings.skill_search_dirs.iter().flatten().map(|entry| {
            let path =
                entry.strip_prefix("~/").map_or_else(|| root.join(entry), |it| home.join(it));
            // A checkout may hold a link by that name.
            let is_in_root = path.starts_with(root) && !entry.contains("..");
            let own = if is_in_root { root.clone() } else { real_path(&path) };
            folder(SkillOrigin::Custom, path, Some(own))
        });
        let mut places: Vec<Self> = listed.collect();
        match (profile == SkillProfile::Custom, places.is_empty()) {
            (true, true) => {
                let what =
                    "`skill_source_profile` is `custom`, and there are no `skill_search_dirs`";
                let help = "List the folders under `skill_search_dirs` in agent.yaml, or remove the profile.";
                return Err(Error::failed(what, help));
            }
            (true, false) => {}
            (false, false) => places.extend([team, built_in]),
            (false, true) => {
                let real_home = real_path(home);
                for at in setup.machine.cwd.ancestors() {
                    let names = PROJECT.iter().chain(more);
                    let names = names.filter(|name| at.starts_with(root) || **name == SHARED);
                    // The home is above most projects, and its folders still come after the team.
                    let names =
                        names.filter(|name| at != real_home || !user.contains(&home.join(name)));
                    let paths = names.map(|name| at.join(name));
                    places
                        .extend(paths.map(|it| folder(SkillOrigin::Project, it.clone(), Some(it))));
                }
                let user = user.iter().map(|path| folder(SkillOrigin::User, path.clone(), None));
                places.extend([team].into_iter().chain(user).chain([built_in]));
            }
        }
        Ok(places)
    }
}
