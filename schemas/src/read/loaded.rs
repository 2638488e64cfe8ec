//! Marks as code the prose that the team's code names, since a shell or Node runs a file of any name.

use crate::loadable::Search;
use crate::{BlobId, Blobs, Body, Embedded, Resource, Transport};

/// A file that is no code by its name alone.
struct Prose<'a> {
    /// The folder that it is delivered in: `docs`, or a skill's name.
    top: &'a str,
    /// From there.
    path: &'a str,
    blob: BlobId,
    runs_code: &'a mut bool,
}

impl Prose<'_> {
    /// By its own name, or by a pattern in its folder.
    fn is_in(&self, code: &str) -> bool {
        let (folder, name) = self.path.rsplit_once('/').unwrap_or(("", self.path));
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        code.contains(name)
            || code.contains('*')
                && (code.contains(&format!("*.{ending}")) && code.contains(folder)
                    || !folder.is_empty() && code.contains(&format!("{folder}/*")))
    }
}

pub(super) fn mark(resources: &mut [Resource], blobs: &dyn Blobs) {
    let commands = String::from_iter(resources.iter().flat_map(commands).map(|line| line + "\n"));
    let (mut search, mut scripts, mut prose) = (Search::new(blobs), Vec::new(), Vec::new());
    for Resource { address, body, .. } in resources {
        match body {
            Body::Script { blob, .. } => scripts.push(*blob),
            Body::Doc(doc) if doc.runs_code => scripts.push(doc.blob),
            Body::Doc(doc) => prose.push(Prose {
                top: "docs",
                path: &doc.path,
                blob: doc.blob,
                runs_code: &mut doc.runs_code,
            }),
            Body::Skill(skill) => {
                let (mut code, mut own) = (Vec::new(), Vec::new());
                for file in &mut skill.files {
                    match file.runs_code {
                        true => code.push(file.blob),
                        false => own.push(Prose {
                            top: address.name(),
                            path: &file.path,
                            blob: file.blob,
                            runs_code: &mut file.runs_code,
                        }),
                    }
                }
                let named =
                    search.take_named("", code, &mut own, |it| it.blob, |code, it| it.is_in(code));
                named.into_iter().for_each(|file| *file.runs_code = true);
                prose.append(&mut own);
            }
            _ => {}
        }
    }
    // Code from elsewhere has to name the folder too.
    let is_named = |code: &str, file: &Prose<'_>| code.contains(file.top) && file.is_in(code);
    let named = search.take_named(&commands, scripts, &mut prose, |it| it.blob, is_named);
    named.into_iter().for_each(|file| *file.runs_code = true);
}

/// The command lines that a resource holds.
fn commands(resource: &Resource) -> Vec<String> {
    let embedded = resource.launches().into_iter();
    Vec::from_iter(embedded.filter_map(|launch| match launch {
        Embedded::Hook(command) => Some(command),
        Embedded::Server(Transport::Stdio { command, args, .. }) => {
            Some(format!("{command} {}", args.join(" ")))
        }
        _ => None,
    }))
}
