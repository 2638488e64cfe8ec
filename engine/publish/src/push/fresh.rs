//! Skills, rules and agents that the member wrote, and the team does not have.

use std::collections::BTreeMap;

use teamai_core::Local;
use teamai_core::plan::{PlanContext, read_file};
use teamai_core::repo::Store;
use teamai_core::sync::Given;
use teamai_plans::{Fingerprint, Notice, Place};
use teamai_providers::{Facts, provider, takes_plain_rules};
use teamai_schemas::{Address, Kind, Team};

use super::private::Private;
use super::{Files, Patch, Pushable, Refusal, Staying, Stuck, agent, skill};

/// What the npm release puts in tools of its own accord. Names that start with `teamai` are too.
const BUILT_IN: &str = "team-wiki-codebase";

pub(super) struct Finder<'a> {
    pub(super) site: &'a PlanContext<'a>,
    pub(super) facts: &'a Facts<'a>,
    pub(super) team: &'a Team,
    pub(super) store: &'a Store,
    pub(super) commit: &'a str,
    pub(super) staying: &'a mut Staying,
}

impl Finder<'_> {
    pub(super) fn find(
        &mut self,
        local: Vec<Local>,
        prefers: &dyn Fn(&Address, &[String]) -> bool,
        items: &mut Vec<Pushable>,
        stuck: &mut Vec<Stuck>,
        notices: &mut Vec<Notice>,
    ) {
        let ignored = std::fs::read_to_string(self.site.machine.data().join("pushignore"))
            .unwrap_or_default();
        let is_private = |own: &Local| {
            let name = own.resource.name();
            let tombstoned = self.team.tombstones.iter().any(|gone| gone.address == own.resource);
            tombstoned
                || name == BUILT_IN
                || name == "teamai"
                || name.starts_with("teamai-")
                || own.path.is_symlink()
                || match own.resource.kind() {
                    Kind::Skill => {
                        name.ends_with("-workspace")
                            || ignored
                                .trim_start_matches('\u{feff}')
                                .lines()
                                .any(|line| line.trim() == name)
                    }
                    Kind::Rule => {
                        !provider(own.tool).is_some_and(|tool| takes_plain_rules(tool, self.facts))
                            || own.path.extension().is_none_or(|ending| ending != "md")
                    }
                    kind => kind != Kind::Agent,
                }
        };
        let mut by_address: BTreeMap<&Address, Vec<&Local>> = BTreeMap::new();
        for own in local.iter().filter(|own| !own.delivered && !is_private(own)) {
            let copies = by_address.entry(&own.resource).or_default();
            if prefers(&own.resource, &[own.tool.to_owned()])
                && copies.iter().all(|other| other.path != own.path)
            {
                copies.push(own);
            }
        }
        for (address, copies) in by_address.into_iter().filter(|(_, copies)| !copies.is_empty()) {
            let taken = self.team.resources.iter().find(|theirs| {
                theirs.address == *address
                    || (theirs.address.kind() == address.kind()
                        && theirs.identity == address.name())
            });
            if let Some(theirs) = taken {
                let why = format!(
                    "yours is not pushed, since the team has {}; rename yours to offer it",
                    theirs.source.path
                );
                notices.push(Notice::skipping(address, why));
                continue;
            }
            let mut refuse = |why: String, rivals| {
                stuck.push(Stuck { resource: address.clone(), why, rivals, stops: false })
            };
            match copies.iter().map(|own| self.read(own)).collect::<Result<Vec<_>, _>>() {
                Ok(mut all) if all.iter().all(|(files, _)| *files == all[0].0) => {
                    let given =
                        all.iter_mut().flat_map(|(_, given)| std::mem::take(given)).collect();
                    let from = copies.iter().map(|own| own.path.clone()).collect();
                    let stem = format!("{}/{}", address.kind().plural(), address.name());
                    let (files, item) = (all.swap_remove(0).0, Pushable::of(address, "", from));
                    items.push(Pushable { is_new: true, stem, files, given, ..item });
                }
                Ok(_) => {
                    let rivals = copies.iter().map(|own| (own.path.clone(), own.tool.to_owned()));
                    refuse("your copies of it differ".to_owned(), rivals.collect());
                }
                // It may never have been meant for the team, so it fails nothing.
                Err(Refusal::Other(why)) => {
                    notices.push(Notice::skipping(address, format!("cannot be offered: {why}")))
                }
                Err(Refusal::Conflict) => {}
            }
        }
    }

    /// The team's files for one copy, at the shared root.
    fn read(&mut self, own: &Local) -> Result<(Files, Vec<Given>), Refusal> {
        let name = own.resource.name();
        let mut patch = Patch { store: self.store, commit: self.commit, files: Files::new() };
        if own.resource.kind() == Kind::Skill {
            let folder = format!("skills/{name}");
            let private =
                Private::of(&own.path, &folder, &|path| Some(patch.original(path).ok()??.0));
            let (files, names) =
                skill::files_in(&own.path, &|name| private.stays(name).map(str::to_owned), &|_| {
                    true
                });
            self.staying.entry(own.resource.clone()).or_default().extend(names);
            patch.files.extend(
                files.iter().map(|file| (format!("{folder}/{}", file.name), file.edited.clone())),
            );
            skill::complete(&folder, self.site.install.username(), &mut patch)?;
            let given = files
                .into_iter()
                .filter_map(|file| Some(Given { fingerprint: file.found?, place: file.place }));
            return Ok((patch.files, given.collect()));
        }
        let (_, (bytes, executable)) = read_file(&own.path).map_err(|error| error.to_string())?;
        let place = Place { path: own.path.clone(), entry: None };
        let given =
            Given { place, fingerprint: Fingerprint::of_file(&bytes).executable(executable) };
        let (path, bytes) = match own.resource.kind() {
            Kind::Rule => (format!("rules/{name}.md"), bytes),
            _ => {
                let file = own.path.to_string_lossy();
                (
                    format!("agents/{name}.yaml"),
                    agent::create(name, &file, &bytes, own.tool, self.facts)?,
                )
            }
        };
        Ok((Files::from([(path, Some((bytes, false)))]), vec![given]))
    }
}
