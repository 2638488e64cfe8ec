//! Collects what the readers find, and gives each resource and its problems one name.

use std::collections::HashMap;

use super::page::quoted;
use super::paths;
use super::repo::Repo;
use crate::{
    About, Address, Body, CheckName, FileMode, Kind, Problem, Resource, Severity, Source, TreeFile,
};

#[derive(Default)]
pub(super) struct Found {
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
        let name = if name.contains(char::is_control) {
            name.escape_debug().to_string()
        } else {
            name.to_owned()
        };
        Self {
            address: Address::new(kind, &name),
            identity: name,
            namespace: namespace.map(str::to_owned),
        }
    }

    pub(super) fn with_identity(self, identity: &str) -> Self {
        Self { identity: identity.to_owned(), ..self }
    }

    pub(super) fn about(&self) -> About {
        About::Resource { address: self.address.clone(), namespace: self.namespace.clone() }
    }

    pub(super) fn resource(self, source: Source, body: Body) -> Resource {
        Resource {
            address: self.address,
            identity: self.identity,
            namespace: self.namespace,
            source,
            body,
        }
    }
}

pub(super) fn about_list(kind: Kind, namespace: Option<&str>) -> About {
    About::List { kind, namespace: namespace.map(str::to_owned) }
}

pub(super) fn as_warning(mut problem: Problem) -> Problem {
    problem.severity = Severity::Warning;
    problem
}

impl Found {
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

    pub(super) fn warn(
        &mut self,
        about: About,
        path: &str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.problems.push(
            Problem::warning(Source::file(path), message, help)
                .under(CheckName::Structure)
                .about(about),
        );
    }

    /// A file that is plainly meant to be read, and is not. It fails `validate`.
    pub(super) fn misplaced(
        &mut self,
        about: About,
        path: &str,
        message: &str,
        help: impl Into<String>,
    ) {
        self.problems.push(
            Problem::warning(Source::file(path), message, help)
                .failing(CheckName::Structure)
                .about(about),
        );
    }

    /// Says so if `file` stands for a folder, whose content is then missed. True if it does.
    pub(super) fn skips_folder<'a>(
        &mut self,
        repo: &Repo<'a>,
        file: &'a TreeFile,
        about: impl FnOnce() -> About,
    ) -> bool {
        if !matches!(file.mode, FileMode::Symlink | FileMode::Submodule) {
            return false;
        }
        let skipped = repo.resolve(file).err().filter(|problem| !problem.is_error());
        skipped.map(|problem| self.problems.push(problem.about(about()))).is_some()
    }

    /// Passes over a file that is no resource. A link that gives no file may have been meant as a
    /// folder of them, so it is named.
    pub(super) fn pass_over<'a>(
        &mut self,
        repo: &Repo<'a>,
        file: &'a TreeFile,
        about: impl FnOnce() -> About,
    ) {
        if matches!(file.mode, FileMode::Symlink | FileMode::Submodule)
            && !paths::is_hidden(&file.path)
            && let Err(problem) = repo.resolve(file)
        {
            self.problems.push(as_warning(*problem).about(about()));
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
                let about =
                    About::Resource { address: address.clone(), namespace: namespace.clone() };
                self.problems.push(problem.under(CheckName::Duplicates).about(about));
                self.resources[index].body = Body::Unusable;
            }
        }
    }
}

pub(super) fn case_collision(path: &str, other: &str) -> Problem {
    let message = format!(
        "the name differs only by case from {}, and the two collide on macOS and Windows",
        quoted(other)
    );
    Problem::error(Source::file(path), message, "rename or remove one of the two")
        .under(CheckName::Duplicates)
}
