//! Collects what the readers find, and notes what each problem is about.

use std::cell::{RefCell, RefMut};
use std::collections::HashMap;

use super::page::quoted;
use super::size::Total;
use crate::CheckName::{Duplicates, Structure};
use crate::{About, Body, Fallible, Gap, Kind, Problem, Resource, Severity, Source};

/// The resources, problems and gaps that have been read so far. A repo and its pages share one.
#[derive(Default)]
pub(super) struct Collector {
    pub(super) resources: RefCell<Vec<Resource>>,
    pub(super) problems: RefCell<Vec<Problem>>,
    pub(super) gaps: RefCell<Vec<Gap>>,
    pub(super) references: RefCell<crate::References>,
    pub(super) total: Total,
}

impl Collector {
    pub(super) fn report(&self, problem: Problem) {
        self.problems.borrow_mut().push(problem);
    }

    /// Reports the error, if it is one.
    pub(super) fn ok<T>(&self, result: Fallible<T>) -> Option<T> {
        result.map_err(|problem| self.report(*problem)).ok()
    }

    /// Reports a problem in place of the warnings at its place.
    pub(super) fn supersede(&self, problem: Problem) {
        self.problems.borrow_mut().retain(|old| old.is_error() || old.source != problem.source);
        self.report(problem);
    }

    /// Runs `read`, which may add problems and must remove none, and lends out those that it added.
    /// Nothing can be reported until they are dropped.
    pub(super) fn during<T>(&self, read: impl FnOnce() -> T) -> (T, RefMut<'_, [Problem]>) {
        let before = self.problems.borrow().len();
        (read(), RefMut::map(self.problems.borrow_mut(), |all| &mut all[before..]))
    }

    /// Runs `read`. Its problems are `about` this, unless they name less than the whole team.
    pub(super) fn concerning<T>(&self, about: About, read: impl FnOnce() -> T) -> T {
        let (value, mut problems) = self.during(read);
        let general = problems.iter_mut().filter(|problem| problem.about == About::Team);
        general.for_each(|problem| problem.about = about.clone());
        value
    }

    /// What `read` gives, unless it reports an error.
    pub(super) fn if_sound<T>(&self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        let (value, problems) = self.during(read);
        value.filter(|_| !problems.iter().any(Problem::is_error))
    }

    /// Reads what no delivery depends on, so that a fault in it holds nothing back.
    pub(super) fn leniently<T>(&self, read: impl FnOnce() -> T) -> T {
        let (value, mut problems) = self.during(read);
        for problem in problems.iter_mut().filter(|it| it.is_error()) {
            (problem.severity, problem.strict) = (Severity::Warning, true);
        }
        value
    }

    /// Gives a resource its body. It stays unusable if `read` gives none, or reports an error.
    pub(super) fn fill(&self, resource: Resource, read: impl FnOnce() -> Option<Body>) -> Resource {
        let body = self.concerning(resource.about(), || self.if_sound(read));
        Resource { body: body.unwrap_or(Body::Unusable), ..resource }
    }

    /// The same, and adds it.
    pub(super) fn add(&self, resource: Resource, read: impl FnOnce() -> Fallible<Body>) {
        let resource = self.fill(resource, || self.ok(read()));
        self.resources.borrow_mut().push(resource);
    }

    /// Warns of a file that is not read.
    pub(super) fn warn(&self, about: About, path: &str, message: &str, help: &str) {
        let problem = Problem::warning(Source::file(path), message, help);
        self.report(problem.under(Structure).about(about));
    }

    /// The same for one that is plainly meant to be read. It fails `validate`.
    pub(super) fn misplaced(&self, about: About, path: &str, message: &str, help: &str) {
        let problem = Problem::warning(Source::file(path), message, help);
        self.report(problem.failing(Structure).about(about));
    }

    /// Refuses the resources that would land on one path where case does not count.
    pub(super) fn refuse_collisions(&self) {
        let mut resources = self.resources.borrow_mut();
        let mut places: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, resource) in resources.iter().enumerate() {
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
                let other = &resources[if index == group[0] { group[1] } else { group[0] }];
                let Resource { address, source, .. } = &resources[index];
                let problem = if other.address == *address {
                    let message =
                        format!("{} is also named `{address}`", quoted(&other.source.path));
                    Problem::error(source.clone(), message, "rename one of the two")
                } else {
                    case_collision(&source.path, &other.source.path)
                };
                self.report(problem.under(Duplicates).about(resources[index].about()));
                resources[index].body = Body::Unusable;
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
