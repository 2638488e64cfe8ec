//! For a fork's pull request: the job's login reads only what the base takes already.
//!
//! Anything else is fetched as a stranger would fetch it. Each address has a store of its own, since
//! a commit's id would otherwise reach what another address brought.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use teamai_base::Result;
use teamai_schemas::{FileMode, Subscription, TreeFile};

use super::MODULES;
use super::fetch::module_url;
use super::graft::{Online, Unfetched, Wanted};
use super::supply::temporary_store;
use crate::repo::clone::Store;
use crate::repo::team_repo::TeamRepo;

/// By address, and by whether the login was used.
pub(crate) type Stores = HashMap<(String, bool), (Store, tempfile::TempDir)>;

/// What the base takes from other repos.
#[derive(Default)]
pub(crate) struct Base {
    sources: Vec<Subscription>,
    /// Its `.gitmodules`, if it takes submodules.
    modules: Option<Vec<u8>>,
    /// Their paths from the top of the repo.
    links: Vec<String>,
}

impl TeamRepo {
    /// Treats all that is read as a fork's work. The first of `bases` that exists is its base.
    pub fn for_fork(mut self, bases: &[String]) -> Self {
        // Nothing is fetched while the base is read.
        let mut supply = std::mem::take(&mut self.supply);
        let names = bases.iter().map(String::as_str).chain([crate::repo::clone::HEAD_REF]);
        let base = names.filter_map(|name| self.at(name).ok()).next().map(|base| {
            let wanted = Wanted::by(base.team().settings);
            let modules = base.commit.as_ref().filter(|_| wanted.submodules);
            let links = base.files.iter().filter(|file| file.mode == FileMode::Submodule);
            Base {
                modules: modules.and_then(|id| self.object(&format!("{id}:{MODULES}")).ok()),
                links: links.map(|link| format!("{}{}", base.prefix, link.path)).collect(),
                sources: wanted.sources,
            }
        });
        supply.fork = Some(base.unwrap_or_default());
        self.supply = supply;
        self
    }
}

impl Base {
    /// The same repo and folder, and no skill more. A newer commit is what a reviewer wants to see.
    fn takes(&self, source: &Subscription) -> bool {
        let within = |all: &Vec<String>| {
            source.skills.as_ref().is_some_and(|own| own.iter().all(|name| all.contains(name)))
        };
        self.sources.iter().any(|old| {
            (&old.repo, &old.path, &old.reference)
                == (&source.repo, &source.path, &source.reference)
                && old.skills.as_ref().is_none_or(within)
        })
    }

    /// As [`Wanted::graft`]. `scratch` serves to run git in.
    pub(crate) fn graft(
        &self,
        wanted: &Wanted,
        files: &mut Vec<TreeFile>,
        (stores, scratch): (&mut Stores, &Store),
        (fetcher, modules, prefix): Online<'_>,
    ) -> Result<Vec<Unfetched>> {
        Wanted { sources: Vec::new(), submodules: false }.add_to(files, scratch);
        let mut parts = Vec::new();
        let links =
            files.extract_if(.., |file| wanted.submodules && file.mode == FileMode::Submodule);
        for link in links {
            let path = format!("{prefix}{}", link.path);
            let url = module_url(scratch, modules(), &path);
            let is_known = url.is_ok()
                && self.links.contains(&path)
                && url == module_url(scratch, self.modules.clone(), &path);
            let part = Wanted { sources: Vec::new(), submodules: true };
            parts.push(((url.unwrap_or_default(), is_known), part, vec![link]));
        }
        for source in &wanted.sources {
            let part = Wanted { sources: vec![source.clone()], submodules: false };
            parts.push(((source.repo.clone(), self.takes(source)), part, Vec::new()));
        }

        let (stranger, mut failures) = (fetcher.without_login(), Vec::new());
        for (key, part, mut own) in parts {
            let fetcher = if key.1 { fetcher } else { &stranger };
            let (store, _) = match stores.entry(key) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(room) => room.insert(temporary_store()?),
            };
            failures.extend(part.graft(&mut own, store, Some((fetcher, modules, prefix))));
            files.append(&mut own);
        }
        Ok(failures)
    }
}
