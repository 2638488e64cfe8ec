//! Finds Agent Skills: `places` says where to look, `scan` looks, and `cache` gives a folder to
//! those that come with the team or the program.

mod cache;
mod places;
mod scan;

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;
use teamai_base::{Error, Result};
use teamai_schemas::read_markdown;

use self::cache::{Packed, is_copy};
use crate::Setup;
use crate::tools::Shared;

pub use self::places::{SkillOrigin, SkillPlace};

const MAIN: &str = "SKILL.md";
const LONGEST_NAME: usize = 64;
/// In characters.
const LONGEST_DESCRIPTION: usize = 1024;

/// The skills that the agent is offered.
#[derive(Default)]
pub(crate) struct Skills {
    /// The first of each name.
    pub(crate) active: Vec<SkillCopy>,
    pub(crate) warnings: Vec<String>,
}

impl Skills {
    /// It writes nothing.
    pub(crate) fn find(setup: &Setup) -> Result<Self> {
        let SkillSurvey { mut skills, mut warnings } = SkillSurvey::take(setup)?;
        skills.retain(|copy| copy.status != SkillStatus::Shadowed);
        warnings.extend(skills.iter().flat_map(SkillCopy::remarks));
        skills.retain(|copy| copy.status == SkillStatus::Active);
        Ok(Self { active: skills, warnings })
    }

    /// Lets the agent read them. A dotfile manager may have made the `SKILL.md` alone a link.
    pub(crate) fn grant(&self, shared: &Shared) {
        for skill in &self.active {
            shared.grant(&skill.folder);
            shared.grant(&skill.file());
        }
    }

    /// Makes sure that the team's and the built-in skills are in their folders.
    pub(crate) fn unpacked(self, setup: &Setup) -> Result<Self> {
        cache::unpack(setup, &self.active).map(|()| self)
    }
}

/// Whether the agent is offered a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkillStatus {
    Active,
    /// One of the same name comes first.
    Shadowed,
    /// It is invalid, and shadows nothing.
    Skipped,
}

/// One skill in one place.
#[derive(Clone, Debug, Serialize)]
pub struct SkillCopy {
    pub name: String,
    pub origin: SkillOrigin,
    pub status: SkillStatus,
    pub description: String,
    /// Its `SKILL.md`, or the nearest thing to it that exists. `None` until it is unpacked.
    pub path: Option<PathBuf>,
    /// Why it is skipped, and the fix.
    pub problem: Option<String>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    folder: PathBuf,
}

impl SkillCopy {
    fn new(name: &str, origin: SkillOrigin, folder: PathBuf) -> Self {
        Self {
            name: name.to_owned(),
            origin,
            status: SkillStatus::Active,
            description: String::new(),
            path: Some(folder.join(MAIN)),
            problem: None,
            warnings: Vec::new(),
            folder,
        }
    }

    /// Where its `SKILL.md` is, or will be once it is unpacked.
    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join(MAIN)
    }

    fn skipped(self, problem: impl Into<String>) -> Self {
        Self { status: SkillStatus::Skipped, problem: Some(problem.into()), ..self }
    }

    /// Completed from the bytes of its `SKILL.md`.
    fn read(mut self, bytes: &[u8]) -> Self {
        let fields = match read_markdown(MAIN, bytes) {
            Ok((fields, _)) => fields,
            Err(problem) => return self.skipped(format!("{problem}; {}", problem.help)),
        };
        let text = |key: &str| match fields.get(key)? {
            serde_json::Value::String(text) => Some(text.trim().to_owned()),
            serde_json::Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        if let Some(other) = text("name").filter(|name| *name != self.name) {
            let fix = format!("write `name: {}`", self.name);
            self.warnings.push(format!("it goes by its folder's name, not by `{other}`; {fix}"));
        }
        self.described(&text("description").unwrap_or_default())
    }

    fn described(mut self, description: &str) -> Self {
        let is_plain = |it: u8| it.is_ascii_lowercase() || it.is_ascii_digit();
        let is_part = |part: &str| !part.is_empty() && part.bytes().all(is_plain);
        if self.name.len() > LONGEST_NAME || !self.name.split('-').all(is_part) {
            return self.skipped(format!(
                "its name is invalid; rename the folder to at most {LONGEST_NAME} lowercase \
                 letters and digits, with single hyphens between them"
            ));
        }
        if description.is_empty() {
            return self.skipped(
                "it has no description; start the file with `description: TEXT` between two `---` lines",
            );
        }
        self.description = description.chars().take(LONGEST_DESCRIPTION).collect();
        if self.description.len() < description.len() {
            self.warnings.push(format!(
                "its description is cut at {LONGEST_DESCRIPTION} characters; move the rest into the body"
            ));
        }
        self
    }

    /// Its problem and its warnings, as sentences that say which skill is meant.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let subject = match (self.origin, &self.path) {
            (SkillOrigin::Team, _) | (_, None) => format!("The team's skill `{}`", self.name),
            (_, Some(path)) => format!("Skill `{}` at {}", self.name, path.display()),
        };
        let problem = self.problem.iter().map(|problem| format!(" is skipped: {problem}"));
        let all = problem.chain(self.warnings.iter().map(|warning| format!(": {warning}")));
        all.map(move |remark| format!("{subject}{}.", remark.trim_end_matches('.')))
    }
}

/// Every skill that the search meets.
#[derive(Clone, Debug, Serialize)]
pub struct SkillSurvey {
    /// In the order of the search.
    pub skills: Vec<SkillCopy>,
    /// About folders that were not searched to the end.
    pub warnings: Vec<String>,
}

impl SkillSurvey {
    /// It writes nothing.
    pub fn take(setup: &Setup) -> Result<Self> {
        let (mut found, mut warnings, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for place in SkillPlace::all(setup)? {
            // A place is either a folder or the origin of packed skills.
            found.extend(scan::scan(setup, &place, &mut seen, &mut warnings));
            let packed = Packed::all(setup).filter(|it| it.origin() == place.origin);
            found.extend(packed.map(|it| it.copy(setup)));
        }
        let (mut skills, mut of_team, mut taken) = (Vec::new(), HashSet::new(), HashSet::new());
        for mut copy in found {
            // What an apply has delivered to a tool is the team's skill, not a rival of it.
            let team = setup.resources.skills.get(&copy.name);
            let leads_out = copy.problem.as_deref() == Some(scan::LEADS_OUT);
            let is_teams = |team| match copy.origin {
                SkillOrigin::Team => true,
                SkillOrigin::BuiltIn => false,
                _ => !leads_out && is_copy(team, &copy.folder),
            };
            if team.is_some_and(is_teams) {
                copy.origin = SkillOrigin::Team;
                if !of_team.insert(copy.name.clone()) {
                    continue;
                }
            }
            if copy.status == SkillStatus::Active && !taken.insert(copy.name.clone()) {
                copy.status = SkillStatus::Shadowed;
            }
            skills.push(copy);
        }
        Ok(Self { skills, warnings })
    }

    /// Unpacks the team's and the built-in skills, so that each has a path.
    pub fn unpack(&mut self, setup: &Setup) -> Result<()> {
        let result = cache::unpack(setup, &self.skills);
        for copy in self.skills.iter_mut().filter(|copy| copy.path.is_none()) {
            copy.path = Some(copy.file()).filter(|path| path.is_file());
        }
        result
    }

    /// What follows the frontmatter of a skill that is not skipped.
    pub fn body(setup: &Setup, copy: &SkillCopy) -> Result<String> {
        let path = copy.file();
        let bytes = match Packed::all(setup).find(|it| it.folder(setup) == copy.folder) {
            Some(packed) => packed.main(setup)?,
            None => std::fs::read(&path).map_err(Error::io("read", &path))?,
        };
        Ok(read_markdown(&path.to_string_lossy(), &bytes)?.1)
    }
}
