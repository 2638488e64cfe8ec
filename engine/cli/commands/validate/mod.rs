mod formats;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use teamai_base::Error;
use teamai_core::{Install, TeamRepo};
use teamai_review::Level;

use self::formats::Report;
use crate::context::{Context, Exit, Outcome};

/// Check a team repo's working tree, and list every finding
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
}

// Shared with `review`.
#[derive(clap::Args)]
pub(super) struct Options {
    /// The team repo [default: the one around this directory, or else the team you joined]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// `github` prints annotations for GitHub Actions, and `sarif` is for code scanning
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
    Sarif,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    check(&args.options, None, context)
}

/// Checks a branch, or with none the working tree.
pub(super) fn check(args: &Options, branch: Option<&str>, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let (repo, revision) = find(args, branch, context)?;
    let mut repo = repo.fetching(context.machine, ui.network(), false);
    if let Some(bases) = teamai_forge::fork_bases(&context.machine.variables) {
        repo = repo.for_fork(&bases);
    }
    let snapshot = match &revision {
        Some(revision) => repo.at(revision)?,
        None => repo.working_tree()?,
    };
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
    Ok(if report.passes() { Exit::Done } else { Exit::Incomplete })
}

/// The repo, and the revision in it.
fn find(
    args: &Options,
    branch: Option<&str>,
    context: &Context<'_>,
) -> Result<(TeamRepo, Option<String>), Error> {
    let Context { machine, ui, .. } = context;
    let repo = TeamRepo::open(&machine.cwd.join(args.repo.as_deref().unwrap_or(Path::new("."))))?;
    let holds_team = |folder: &Path| {
        ["teamai.yaml", "teamai.yml", ".teamai/teamai.yaml"]
            .iter()
            .any(|file| folder.join(file).is_file())
    };
    if args.repo.is_some()
        || machine
            .cwd
            .ancestors()
            .take_while(|folder| folder.starts_with(repo.top()))
            .any(holds_team)
        || branch.is_some_and(|branch| repo.at(branch).is_ok_and(|snapshot| snapshot.is_team()))
        || repo.had_settings()
    {
        return Ok((repo, branch.map(str::to_owned)));
    }
    let install = Install::find(machine).map_err(|error| match error {
        Error::NotJoined => Error::failed(
            format!(
                "there is no teamai.yaml in {}, and no team is set up here",
                ui.path(&machine.cwd)
            ),
            "Run this in a checkout of the team repo, or name one with --repo DIR.",
        ),
        error => error,
    })?;
    let (repo, commit) = teamai_review::repo_at(&install, branch, machine, ui.network())?;
    if branch.is_none() {
        ui.info(format!(
            "This is no team repo, so {} is checked, as last fetched.",
            install.remote
        ));
    }
    Ok((repo, Some(commit)))
}
