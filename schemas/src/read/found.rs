//! Collects what the readers find, and gives each resource and its problems one name.

use std::collections::HashMap;

use super::check::Check;
use super::frontmatter::Markdown;
use super::page::quoted;
use super::paths;
use super::repo::Repo;
use crate::CheckName::{Duplicates, Structure};
use crate::{About, Address, Body, FileMode, Kind, Problem, Resource, Source, TreeFile};

/// The resources, problems and gaps that have been read so far.
#[derive(Default)]
pub(super) struct Collector {
    pub(super) resources: Vec<Resource>,
    pub(super) problems: Vec<Problem>,
    pub(super) gaps: Vec<crate::Gap>,
}

/// What is known of a resource before its content is read.
pub(super) struct Name {
    address: Address,
    identity: String,
    namespace: Option<String>,
}

impl Name {
    pub(super) fn new(kind: Kind, name: &str, namespace: Option<&str>) -> Self {
        // Such a name is refused, but is still shown.
        let is_plain = !name.contains(char::is_control);
        let identity = if is_plain { name.to_owned() } else { name.escape_debug().to_string() };
        let namespace = namespace.map(str::to_owned);
        Self { address: Address::new(kind, &identity), identity, namespace }
    }

    pub(super) fn with_identity(self, identity: &str) -> Self {
        Self { identity: identity.to_owned(), ..self }
    }

    pub(super) fn about(&self) -> About {
        About::Resource { address: self.address.clone(), namespace: self.namespace.clone() }
    }

    pub(super) fn resource(self, source: Source, body: Body) -> Resource {
        let Self { address, identity, namespace } = self;
        Resource { address, identity, namespace, source, body }
    }
}

impl Collector {
    /// Adds a resource that has a file or folder to itself. It is unusable if `read` fails or
    /// reports an error.
    pub(super) fn add(
        &mut self,
        name: Name,
        path: &str,
        read: impl FnOnce(&About, &mut Vec<Problem>) -> Result<Body, Box<Problem>>,
    ) {
        let (about, before) = (name.about(), self.problems.len());
        let body = match read(&about, &mut self.problems) {
            Ok(_) if self.problems[before..].iter().any(Problem::is_error) => Body::Unusable,
            Ok(body) => body,
            Err(problem) => {
                self.problems.push(problem.about(about));
                Body::Unusable
            }
        };
        self.resources.push(name.resource(Source::file(path), body));
    }

    /// The same for a Markdown file.
    pub(super) fn add_markdown(
        &mut self,
        name: Name,
        repo: &Repo<'_>,
        file: &TreeFile,
        read: impl FnOnce(&mut Check<'_>, &Markdown) -> Body,
    ) {
        self.add(name, &file.path, |about, problems| {
            let markdown = repo.markdown(file)?;
            Ok(read(&mut Check::new(&markdown.document, about.clone(), problems), &markdown))
        });
    }

    /// Warns of a file that is not read.
    pub(super) fn warn(&mut self, about: About, path: &str, message: &str, help: &str) {
        let problem = Problem::warning(Source::file(path), message, help);
        self.problems.push(problem.under(Structure).about(about));
    }

    /// The same for one that is plainly meant to be read. It fails `validate`.
    pub(super) fn misplaced(&mut self, about: About, path: &str, message: &str, help: &str) {
        let problem = Problem::warning(Source::file(path), message, help);
        self.problems.push(problem.failing(Structure).about(about));
    }

    /// Says so if `file` stands for a folder, whose content is then missed. True if it does.
    pub(super) fn skips_folder(&mut self, repo: &Repo<'_>, file: &TreeFile, about: About) -> bool {
        let skipped = repo.resolve(file).err().filter(|problem| !problem.is_error());
        skipped.map(|problem| self.problems.push(problem.about(about))).is_some()
    }

    /// Passes over a file that is no resource. A link that gives no file may have been meant as a
    /// folder of them, so it is named.
    pub(super) fn pass_over(&mut self, repo: &Repo<'_>, file: &TreeFile, about: About) {
        if matches!(file.mode, FileMode::Symlink | FileMode::Submodule)
            && !paths::is_hidden(&file.path)
            && let Err(problem) = repo.resolve(file)
        {
            self.problems.push(problem.into_warning().about(about));
        }
    }

    /// Refuses the resources that would land on one path where case does not count.
    pub(super) fn refuse_collisions(&mut self) {
        let mut places: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, resource) in self.resources.iter().enumerate() {
            let kind = resource.address.kind();
            let namespace = match kind {
                Kind::Skill | Kind::Agent | Kind::Command => resource.namespace.clone(),
                // Their names hold their folder.
                Kind::Rule | Kind::Doc | Kind::Script | Kind::Workflow => None,
                _ => continue,
            };
            let place = (kind, namespace, resource.address.name().to_lowercase());
            places.entry(place).or_default().push(index);
        }
        for group in places.values().filter(|group| group.len() > 1) {
            for &index in group {
                let other = &self.resources[if index == group[0] { group[1] } else { group[0] }];
                let Resource { address, namespace, source, .. } = &self.resources[index];
                let problem = if other.address == *address {
                    let message =
                        format!("{} is also named `{address}`", quoted(&other.source.path));
                    Problem::error(source.clone(), message, "rename one of the two")
                } else {
                    case_collision(&source.path, &other.source.path)
                };
                let about = About::resource(address, namespace.as_deref());
                self.problems.push(problem.under(Duplicates).about(about));
                self.resources[index].body = Body::Unusable;
            }
        }
    }
}

pub(super) fn case_collision(path: &str, other: &str) -> Problem {
    let other = quoted(other);
    let message = format!(
        "the name differs only by case from {other}, and the two collide on macOS and Windows"
    );
    Problem::in_file(path, message, "rename or remove one of the two").under(Duplicates)
}
