//! Puts packages on `teamai-reports`, in one commit, and notes how that went.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use teamai_base::{Error, Result};
use teamai_core::Network;

use super::SessionPublisher;
use crate::Package;
use crate::index::{Listed, StagedFiles, VERSION, beside};
use crate::package::hash;

/// Where one session is on the branch.
#[derive(Clone, Debug, Serialize)]
pub struct Placed {
    pub path: String,
    /// False if the branch had it as it is.
    pub changed: bool,
    /// Why its repo's index does not list it.
    pub unlisted: Option<String>,
}

/// What one commit to the archive holds.
#[derive(Debug, Default)]
pub struct Sent {
    /// One for each package.
    pub placed: Vec<Placed>,
    /// All that the commit holds.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl SessionPublisher<'_> {
    /// What [`publish`](Self::publish) would commit on the branch as it was last fetched.
    pub fn preview(&self, packages: &[Package]) -> Sent {
        let archive = self.archive();
        self.lay_out(packages, StagedFiles::on(&|path| archive.read(path)))
    }

    /// What fails is owed, and goes with the next drain. `by_hand` says that the member asked for it.
    pub fn publish(&self, packages: &[Package], by_hand: bool, network: Network) -> Result<Sent> {
        // Noted first, so that a kill loses no agreement.
        for package in packages.iter().filter(|_| by_hand) {
            self.change(&package.session.note, |note| {
                (note.agreed, note.judgings, note.no_judge) = (Some(package.length), 0, None);
            })?;
            self.notes.set_owing(true);
        }
        let (archive, last) = (self.archive(), RefCell::new(Sent::default()));
        let sessions = teamai_base::words::counted(packages.len(), "session");
        let message = format!("[teamai] Archive {sessions} from {}\n", archive.author());
        let pushed = archive.publish(network, &message, |read| {
            last.replace(self.lay_out(packages, StagedFiles::on(read)));
            last.borrow().files.clone().into_iter().collect()
        });
        let sent = last.into_inner();
        tracing::debug!(sessions = packages.len(), pushed = pushed.is_ok(), "publish sessions");
        for (at, package) in packages.iter().enumerate() {
            self.change(&package.session.note, |note| match (&pushed, sent.placed.get(at)) {
                (Ok(()), Some(placed)) => {
                    let archived = Some((placed.path.clone(), hash(&package.text)));
                    if note.archived != archived {
                        (note.archived, note.judgings, note.scores) = (archived, 0, None);
                        note.no_judge = None;
                    }
                    note.failure.clone_from(&placed.unlisted);
                    if placed.unlisted.is_none() {
                        (note.settled, note.agreed) = (package.stamp.clone(), None);
                    }
                }
                _ => note.failure = pushed.clone().err(),
            })?;
        }
        self.update_owing();
        pushed.map(|()| sent).map_err(|why| {
            let what = format!("cannot publish to {} ({why})", self.install.remote);
            Error::failed(what, "Nothing is lost: the next `teamai score --drain` tries again.")
        })
    }

    fn lay_out(&self, packages: &[Package], mut staged: StagedFiles<'_>) -> Sent {
        let placed = packages.iter().map(|package| self.place(package, &mut staged)).collect();
        Sent { placed, files: staged.files }
    }

    fn place(&self, package: &Package, staged: &mut StagedFiles<'_>) -> Placed {
        let (folder, author, tool) =
            (package.folder(), self.archive().author(), package.session.tool.id());
        let [usual, apart] = package.file_names().map(|name| format!("{folder}/{author}/{name}"));
        let is_own = |path: &&String| {
            staged.json(&beside(path, "meta"))["origin"]["sessionId"] == *package.id
        };
        // Its title may have changed since it was first published.
        let earlier = package.session.note.archived.as_ref().map(|(path, _)| path);
        let earlier = earlier.filter(|path| path.starts_with(&format!("{folder}/{author}/")));
        let path = earlier.into_iter().chain([&usual, &apart]).find(is_own).cloned();
        let path =
            path.unwrap_or_else(|| if staged.bytes(&usual).is_none() { usual } else { apart });

        let (meta_path, created) = (beside(&path, "meta"), format!("{:.3}", package.created));
        let changed = staged.bytes(&path).as_deref() != Some(package.text.as_bytes());
        if changed {
            let revision = staged.json(&meta_path)["sync"]["version"].as_u64().unwrap_or(0);
            let meta = json!({
                "version": VERSION,
                "origin": {
                    "platform": tool, "title": package.title, "author": self.install.username(),
                    "cwd": package.cwd, "repoIdentity": package.repo, "createdAt": created,
                    "sessionId": package.id,
                },
                "migration": null,
                "sync": {"version": revision.saturating_add(1), "pushedAt": staged.now},
                "status": "archived",
                "mode": package.session.mode(),
                "skippedLines": package.skipped,
            });
            staged.files.insert(path.clone(), package.text.clone().into_bytes());
            staged.write_json(meta_path, &meta);
        }
        let entry = Listed {
            session_id: package.id.clone(),
            platform: tool.to_owned(),
            author: self.install.username().to_owned(),
            title: package.title.clone(),
            file: path[folder.len() + 1..].to_owned(),
            mode: package.session.mode().to_owned(),
            messages: package.message_count(),
            created_at: created,
            pushed_at: staged.now.clone(),
            scores: BTreeMap::new(),
        };
        let listed = staged.change_index(&folder, &json!(package.repo), |sessions| match sessions
            .iter_mut()
            .find(|other| other["file"] == *entry.file)
        {
            Some(old) if changed => *old = json!(entry),
            Some(_) => {}
            None => sessions.push(json!(entry)),
        });
        Placed { path, changed, unlisted: listed.err() }
    }
}
