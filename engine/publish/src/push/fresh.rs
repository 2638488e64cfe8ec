//! Skills, rules and agents that the member wrote, and the team does not have.

use std::collections::BTreeMap;

use teamai_core::Local;
use teamai_core::plan::read_file;
use teamai_core::sync::Given;
use teamai_plans::{Fingerprint, Place};
use teamai_providers::{provider, takes_plain_rules};
use teamai_schemas::{Address, Kind, Resource};

use super::copies::EditedFile;
use super::{Files, Patch, Pushable, Pushables, Refusal, Scan, Staying, agent, skill};
use crate::private_files::PrivateFiles;

/// Whether teamai or its npm release writes a resource of this name by itself.
pub(crate) fn is_teamai_name(name: &str) -> bool {
    ["teamai", "team-wiki-codebase"].contains(&name) || name.starts_with("teamai-")
}

/// Adds the member's own resources to `found`.
pub(super) fn find(scan: &Scan<'_>, local: &[Local], found: &mut Pushables) {
    let ignored = std::fs::read(scan.site.machine.data().join("pushignore")).unwrap_or_default();
    let (ignored, team) = (teamai_secrets::decode(&ignored).0, &scan.revision.team);
    let is_private = |own: &Local| {
        let name = own.resource.name();
        team.tombstones.iter().any(|gone| gone.address == own.resource)
            || is_teamai_name(name)
            || own.path.is_symlink()
            || match own.resource.kind() {
                Kind::Skill => {
                    name.ends_with("-workspace") || ignored.lines().any(|line| line.trim() == name)
                }
                Kind::Rule => {
                    !provider(own.tool).is_some_and(|tool| takes_plain_rules(tool, scan.facts))
                        || own.path.extension().is_none_or(|ending| ending != "md")
                }
                kind => kind != Kind::Agent,
            }
    };
    let mut by_address: BTreeMap<&Address, Vec<&Local>> = BTreeMap::new();
    for own in local.iter().filter(|own| !own.delivered && !is_private(own)) {
        let copies = by_address.entry(&own.resource).or_default();
        if (scan.prefers)(&own.resource, &[own.tool.to_owned()])
            && copies.iter().all(|other| other.path != own.path)
        {
            copies.push(own);
        }
    }
    for (address, copies) in by_address.into_iter().filter(|(_, copies)| !copies.is_empty()) {
        let has_name = |theirs: &&Resource| {
            theirs.address.kind() == address.kind()
                && [theirs.address.name(), &theirs.identity].contains(&address.name())
        };
        if let Some(path) = team.resources.iter().find(has_name).map(|theirs| &theirs.source.path) {
            let why =
                format!("yours is not pushed, since the team has {path}; rename yours to offer it");
            found.skip(address, why);
            continue;
        }
        let all = copies.iter().map(|own| read(scan, own, &mut found.staying));
        match all.collect::<Result<Vec<_>, _>>() {
            Ok(mut all) if all.iter().all(|(files, _)| *files == all[0].0) => {
                let given = all.iter_mut().flat_map(|(_, given)| std::mem::take(given)).collect();
                let from = copies.iter().map(|own| own.path.clone()).collect();
                let stem = format!("{}/{}", address.kind().plural(), address.name());
                let (files, item) = (all.swap_remove(0).0, Pushable::of(address, "", from));
                found.items.push(Pushable { is_new: true, stem, files, given, ..item });
            }
            Ok(_) => {
                let rivals = copies.iter().map(|own| (own.path.clone(), own.tool.to_owned()));
                found.refuse(address, "your copies of it differ").rivals = rivals.collect();
            }
            // It may never have been meant for the team, so it fails nothing.
            Err(Refusal::Other(why)) => found.skip(address, format!("cannot be offered: {why}")),
            Err(Refusal::Conflict) => {}
        }
    }
}

/// The team's files for one copy, at the shared root.
fn read(
    scan: &Scan<'_>,
    own: &Local,
    staying: &mut Staying,
) -> Result<(Files, Vec<Given>), Refusal> {
    let name = own.resource.name();
    let mut patch = Patch::new(scan);
    if own.resource.kind() == Kind::Skill {
        let folder = format!("skills/{name}");
        let private =
            PrivateFiles::of(&own.path, &folder, &|path| Some(patch.original(path).ok()??.0));
        let stays = |name: &str| private.stays(name).map(str::to_owned);
        let (files, names) = skill::files_in(&own.path, &stays, &|_| true);
        staying.entry(own.resource.clone()).or_default().extend(names);
        let in_team = |file: &EditedFile| (format!("{folder}/{}", file.name), file.edited.clone());
        patch.files.extend(files.iter().map(in_team));
        skill::complete(&folder, &mut patch)?;
        return Ok((patch.files, files.iter().filter_map(EditedFile::given).collect()));
    }
    let (_, (bytes, executable)) = read_file(&own.path).map_err(|error| error.to_string())?;
    let place = Place { path: own.path.clone(), entry: None };
    let given = Given { place, fingerprint: Fingerprint::of_file(&bytes).executable(executable) };
    let (path, bytes) = match own.resource.kind() {
        Kind::Rule => (format!("rules/{name}.md"), bytes),
        _ => (format!("agents/{name}.yaml"), agent::create(own, &bytes, scan.facts)?),
    };
    Ok((Files::from([(path, Some((bytes, false)))]), vec![given]))
}
