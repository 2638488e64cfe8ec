//! Links and imports in the team's texts. They are written for the team repo, and are rewritten to
//! lead to where their targets are delivered.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use teamai_schemas::{Address, Body, Kind, Reference, Resource, Team};

use crate::Facts;

/// What can stand right before the target of a link or an import.
const LEADS: [&str; 4] = ["](", "](<", "]: ", "@"];

/// Where the target of a link is delivered.
#[derive(Clone, Debug)]
enum Target {
    /// With its path in the docs folder.
    Doc(String),
    Script(String),
    /// With its path from the skills folder.
    Skill(String),
    /// Each tool has it in its own form, or nothing delivers it.
    Nowhere,
}

/// The links of each resource that has any.
#[derive(Debug, Default)]
pub struct Links(BTreeMap<Address, Vec<(Reference, Target)>>);

impl Links {
    /// Those of these resources, which are all that a member receives.
    pub fn of(team: &Team, received: &[&Resource]) -> Self {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for own in received {
            for link in team.references.get(&own.source.path).into_iter().flatten() {
                let target = received.iter().find_map(|other| Target::within(other, &link.target));
                all.entry(own.address.clone())
                    .or_default()
                    .push((link.clone(), target.unwrap_or(Target::Nowhere)));
            }
        }
        Self(all)
    }

    pub fn has(&self, address: &Address) -> bool {
        self.0.contains_key(address)
    }

    /// The targets of the resource's links that are delivered nowhere.
    pub(crate) fn lost(&self, of: &Address) -> impl Iterator<Item = &str> {
        let links = self.0.get(of).into_iter().flatten();
        links.filter(|it| matches!(it.1, Target::Nowhere)).map(|it| &*it.0.target)
    }

    /// How the links of one copy are rewritten. `skills` gives a folder that has all the skills.
    pub(crate) fn from(
        &self,
        of: &Address,
        folder: &Path,
        skills: impl Fn() -> Option<PathBuf>,
        facts: &Facts<'_>,
    ) -> Relink {
        let links = self.0.get(of).into_iter().flatten().filter_map(|(link, target)| {
            let path = match target {
                Target::Doc(path) => facts.under(&facts.settings.docs_dir).join(path),
                Target::Script(path) => facts.home.join(".teamai/team-scripts").join(path),
                Target::Skill(path) if of.kind() == Kind::Skill => {
                    return Some((link.written.clone(), escaped(&format!("../{path}"))));
                }
                Target::Skill(path) => skills()?.join(path),
                Target::Nowhere => return None,
            };
            Some((link.written.clone(), escaped(&spelled(&path, folder, facts))))
        });
        Relink(links.filter(|(written, new)| written != new).collect())
    }
}

impl Target {
    /// Where `path` is, if it is the resource, a part of it or a folder above it.
    fn within(resource: &Resource, path: &str) -> Option<Self> {
        let own = Path::new(&resource.source.path);
        let below = |top: &str| {
            let rest = path.strip_prefix(top).filter(|_| own.starts_with(path))?;
            Some(rest.trim_start_matches('/').to_owned())
        };
        match resource.body {
            Body::Doc(_) => below("docs").map(Self::Doc),
            Body::Script { .. } => below("team-scripts").map(Self::Script),
            Body::Skill(_) if Path::new(path).starts_with(own) => {
                let rest = &path[resource.source.path.len()..];
                Some(Self::Skill(format!("{}{rest}", resource.address.name())))
            }
            _ => None,
        }
    }
}

/// A path as no one member's: from `folder` in a project, and from `~` in the home.
fn spelled(path: &Path, folder: &Path, facts: &Facts<'_>) -> String {
    let from = |top: &Path, lead: &str| Some(Path::new(lead).join(path.strip_prefix(top).ok()?));
    let in_project = facts.project().and_then(|root| {
        let depth = folder.strip_prefix(root).map_or(0, |inside| inside.iter().count());
        from(root, &if depth == 0 { "./".to_owned() } else { "../".repeat(depth) })
    });
    let path: PathBuf = in_project.or_else(|| from(facts.home, "~")).unwrap_or_else(|| path.into());
    path.to_string_lossy().replace('\\', "/")
}

fn escaped(path: &str) -> String {
    path.replace(' ', "%20").replace('(', "%28").replace(')', "%29")
}

/// The targets of one copy's links, each as written and as delivered.
pub struct Relink(Vec<(String, String)>);

impl Relink {
    /// The way back, for an edit that is pushed.
    pub fn reversed(self) -> Self {
        Self(self.0.into_iter().map(|(written, new)| (new, written)).collect())
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() {
            return text.into();
        }
        let (mut new, mut done) = (String::new(), 0);
        for (at, _) in text.match_indices([']', '@']) {
            let starts = LEADS.iter().filter(|lead| at >= done && text[at..].starts_with(**lead));
            for start in Vec::from_iter(starts.map(|lead| at + lead.len())) {
                let is_whole = |rest: &str| {
                    let rest = rest.trim_start_matches(['.', ',', ';', ':']);
                    rest.chars().next().is_none_or(|c| c.is_whitespace() || ")>#?\"\\".contains(c))
                };
                let is_here = |pair: &&(String, String)| {
                    text[start..].strip_prefix(&*pair.0).is_some_and(is_whole)
                };
                if let Some((from, to)) = self.0.iter().find(is_here) {
                    new.extend([&text[done..start], to]);
                    done = start + from.len();
                    break;
                }
            }
        }
        (new + &text[done..]).into()
    }

    /// The body of a rule, an agent or a command, with its texts rewritten.
    pub(crate) fn body<'a>(&self, body: &'a Body) -> Cow<'a, Body> {
        if self.0.is_empty() {
            return Cow::Borrowed(body);
        }
        let mut body = body.clone();
        let (whole, text) = match &mut body {
            Body::Rule(rule) => (Some(&mut rule.text), &mut rule.body),
            Body::Agent(agent) => (agent.legacy.as_mut(), &mut agent.instructions),
            Body::Command(command) => {
                command.description = self.text(&command.description).into_owned();
                (Some(&mut command.text), &mut command.body)
            }
            _ => return Cow::Owned(body),
        };
        *text = self.text(text).into_owned();
        whole.into_iter().for_each(|whole| *whole = self.text(whole).into());
        Cow::Owned(body)
    }
}
