//! `teamai validate` and `teamai review`: finds the repo to check, and prints the findings.

mod formats;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use teamai_core::TeamRepo;
use teamai_review::Level;

use self::formats::Report;
use crate::prelude::*;

/// Check a team repo's working tree, and list every finding
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The team repo [default: the one around this directory, or else the team you joined]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// `github` prints annotations for GitHub Actions, and `sarif` is for code scanning
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Check a branch of the team repo, as `validate` checks a working tree
#[derive(clap::Args)]
pub(crate) struct Review {
    /// The branch. In a checkout, `origin/NAME`, a tag or a commit will do
    #[arg(long, value_name = "NAME")]
    pub(super) branch: String,
    #[command(flatten)]
    pub(super) shared: Args,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
    Sarif,
}

/// Checks a branch, or with none the working tree.
pub(super) fn check(args: &Args, branch: Option<&str>, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let (repo, revision) = find(args, branch, context)?;
    let mut repo = repo.fetching(context.machine, ui.network(), false);
    if let Some(bases) = teamai_forge::fork_bases(&context.machine.variables) {
        repo = repo.for_fork(&bases);
    }
    let snapshot = revision.map_or_else(|| repo.working_tree(), |it| repo.at(&it))?;
    let mut findings =
        teamai_review::validate(&repo, &snapshot, &teamai_core::masking_gate(context.machine));
    findings.retain(|finding| finding.level != Level::Info || branch.is_some() || ui.style.verbose);
    let report = Report { branch, commit: snapshot.commit.as_deref(), findings };
    match args.format {
        Format::Sarif => ui.print_json(&report.sarif())?,
        _ if ui.json => ui.print_json(&report.json())?,
        Format::Json => ui.print_json(&report.json())?,
        Format::Github => ui.print(&report.github()),
        Format::Text => ui.print(&report.text()),
    }
    Ok(Exit::done_if(report.passes()))
}

/// The repo, and the revision in it.
fn find(
    args: &Args,
    branch: Option<&str>,
    context: &Context<'_>,
) -> Result<(TeamRepo, Option<String>)> {
    let Context { machine, ui, .. } = context;
    let repo = TeamRepo::open(&machine.cwd.join(args.repo.as_deref().unwrap_or(Path::new("."))))?;
    let files = ["teamai.yaml", "teamai.yml", ".teamai/teamai.yaml"];
    let mut around = machine.cwd.ancestors().take_while(|folder| folder.starts_with(repo.top()));
    if args.repo.is_some()
        || around.any(|folder| files.iter().any(|file| folder.join(file).is_file()))
        || branch.is_some_and(|branch| repo.at(branch).is_ok_and(|snapshot| snapshot.is_team()))
        || repo.had_settings()
    {
        return Ok((repo, branch.map(str::to_owned)));
    }
    let install = context.install_if_any()?.ok_or_else(|| {
        let here = ui.path(&machine.cwd);
        let help = "Run this in a checkout of the team repo, or name one with --repo DIR.";
        let message = format!("there is no teamai.yaml in {here}, and no team is set up here");
        Error::failed(message, help)
    })?;
    let (repo, commit) = teamai_review::fetch_for_review(&install, branch, machine, ui.network())?;
    if branch.is_none() {
        ui.info(format!(
            "This is not a team repo, so {} is checked, as last fetched.",
            install.remote
        ));
    }
    Ok((repo, Some(commit)))
}
