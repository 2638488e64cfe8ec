//! `teamai source`: lists and browses sources of skills, and proposes changes to them.

use teamai_publish::{NewSource, SourceChange};
use teamai_schemas::{Pin, Subscription, redact};

use crate::args::Yes;
use crate::execute::Confirm;
use crate::prelude::*;
use crate::propose;
use crate::survey::about;

/// Take skills from other repos, each pinned at a reviewed commit
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the team's sources, their pins and their skills
    List,
    /// List the skills that a source, or any repo, offers at its newest commit
    Browse {
        /// A source's name, or a repo's address
        #[arg(value_name = "NAME|REPO")]
        source: String,
        #[command(flatten)]
        place: Location,
    },
    /// Propose a new source, pinned at its newest commit
    Add {
        /// A git URL, or owner/name on GitHub
        repo: String,
        /// Its name in the team [default: the last part of the address]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        place: Location,
        /// Take only these skills
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        skill: Vec<String>,
        #[command(flatten)]
        consent: Yes,
    },
    /// Propose dropping a source and its skills
    Remove {
        /// The source's name
        name: String,
        #[command(flatten)]
        consent: Yes,
    },
    /// Propose pinning a source, or all of them, at the newest commit
    Update {
        /// Only this source
        name: Option<String>,
        #[command(flatten)]
        consent: Yes,
    },
}

#[derive(clap::Args)]
pub(crate) struct Location {
    /// Look for skills only in this folder of the repo
    #[arg(long, value_name = "DIR")]
    path: Option<String>,
    /// Follow this branch or tag [default: the repo's default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
}

impl Location {
    fn in_repo(&self, repo: &str) -> NewSource {
        let (path, reference) = (self.path.clone(), self.reference.clone());
        NewSource { repo: repo.trim().to_owned(), path, reference, ..NewSource::default() }
    }
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let (change, consent) = match command {
        Some(Command::List) | None => return list(&install.team()?.team, context),
        Some(Command::Browse { source, place }) => return browse(&install, source, place, context),
        Some(Command::Add { repo, name, place, skill, consent }) => {
            let mut source = place.in_repo(repo);
            (source.name, source.skills) = (name.clone(), skill.clone());
            (SourceChange::Add(source), consent)
        }
        Some(Command::Remove { name, consent }) => (SourceChange::Remove(name.clone()), consent),
        Some(Command::Update { name, consent }) => (SourceChange::Update(name.clone()), consent),
    };
    propose::fetch(&install, context)?;
    let offer =
        teamai_publish::change_sources(&install, context.machine, context.ui.network(), &change)?;
    // A scheduled job may propose: nothing reaches members before the team has reviewed it.
    let consent = Confirm::by("--yes", consent.yes || !context.ui.interactive);
    propose::send(&install, &offer, consent, context)
}

fn commit(source: &Subscription) -> Option<&str> {
    if let Pin::Commit(commit) = &source.pin { Some(commit) } else { None }
}

fn list(team: &Team, context: &Context<'_>) -> Outcome {
    let (ui, mut rows, mut report) = (context.ui, Vec::new(), Vec::new());
    for source in &team.settings.sources {
        let taken = team.resources.iter().filter(|skill| skill.origin() == Some(&source.name));
        let skills: Vec<&str> = taken.map(|skill| skill.address.name()).collect();
        let available = team.gaps.iter().all(|gap| gap.folder != source.folder());
        let pin = match &source.pin {
            Pin::Commit(commit) => short(commit),
            Pin::None => "not pinned",
            Pin::Broken => "broken pin",
        };
        let words = match &skills[..] {
            _ if !available => "not available".to_owned(),
            [] => "no skills".to_owned(),
            _ => skills.join(", "),
        };
        let repo = redact(&source.repo).to_string();
        report.push(json!({
            "name": source.name,
            "repo": repo,
            "ref": source.reference,
            "path": source.path,
            "commit": commit(source),
            "available": available,
            "skills": skills,
        }));
        rows.push(vec![source.name.clone(), repo, pin.to_owned(), words]);
    }
    if !ui.json {
        ui.table_or(rows, "The team has no sources. `teamai source add REPO` proposes one.");
    }
    context.finish(json!({"sources": report}))
}

fn browse(install: &Install, named: &str, place: &Location, context: &Context<'_>) -> Outcome {
    let (ui, team) = (context.ui, install.team()?.team);
    let known = team.settings.sources.iter().find(|source| source.name == named);
    let mut source = place.in_repo(known.map_or(named, |known| &known.repo));
    if let Some(known) = known {
        source.name = Some(known.name.clone());
        source.path = source.path.or_else(|| known.path.clone());
        source.reference = source.reference.or_else(|| known.reference.clone());
    }
    let offered = teamai_publish::browse_source(install, context.machine, ui.network(), &source)?;
    ui.problems(&offered.problems);
    let here = |skill: &Resource| {
        let same = team.resources.iter().find(|other| other.address == skill.address);
        match same.map(Resource::origin) {
            None => "not taken",
            Some(None) => "team's own",
            Some(Some(origin)) if known.is_some_and(|known| known.name == origin) => "taken",
            Some(Some(_)) => "other source",
        }
    };
    let skills = offered.resources.iter().map(|it| (it.address.name(), here(it), about(it, false)));
    if !ui.json {
        ui.table(skills.clone().map(|(name, here, about)| cells(&[&name, &here, &about])));
    }
    let entry =
        |(name, here, about)| json!({"name": name, "taken": here == "taken", "description": about});
    let commit = offered.settings.sources.first().and_then(commit);
    let exit = Exit::done_if(!offered.problems.iter().any(|problem| problem.is_error()));
    context
        .finish_as(exit, json!({"commit": commit, "skills": Value::from_iter(skills.map(entry))}))
}
