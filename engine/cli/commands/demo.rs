//! `teamai demo`: runs a member's first steps on the example team, in a scratch home.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use teamai_base::{Cause, Error, Machine, real_path};
use teamai_core::{Install, Remote};
use teamai_providers::provider;
use teamai_setup::Joining;

use super::plan;
use crate::context::{Context, Exit, Outcome};
use crate::execute::{self, Consent};
use crate::ui::Ui;
use crate::{example, fetch};

/// Try teamai on an example team, without touching your home
///
/// It shows a plan, an apply and a pull-request plan.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new or empty folder to work in, which is kept. The default is a temporary one
    dir: Option<PathBuf>,
}

const OWN_SERVERS: &str = r#"{
  "mcpServers": {
    // My own server
    "notes": { "command": "notes-mcp" }
  }
}
"#;
const NEW_SERVER: &str = "servers:
  - name: tickets
    transport: stdio
    command: example-tickets-mcp
    env: { TOKEN: '${TICKETS_TOKEN}' }
";
const NEW_SECRET: &str = "secrets:
  - { key: TICKETS_TOKEN, url: https://tickets.example.com/tokens }
";
const RULE: &str = "rules/api-errors.md";

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    if context.dry_run || context.ui.json {
        return Err(Error::failed(
            "`demo` has no dry run and no JSON form",
            "It writes only to its scratch folder.",
        ));
    }
    let temporary = args.dir.is_none().then(tempfile::tempdir).transpose();
    let temporary = temporary.map_err(Error::io("create a folder in", &std::env::temp_dir()))?;
    let chosen = args.dir.as_deref().or(temporary.as_ref().map(|folder| folder.path()));
    let root = real_path(&context.machine.cwd.join(chosen.unwrap_or(Path::new(""))));
    if root.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::refused(
            format!("{} is not empty", root.display()),
            "Give a new or empty folder.",
        ));
    }

    let (home, team) = (root.join("home"), root.join("team"));
    for (path, bytes, executable) in example::files() {
        let path = team.join(path);
        context.write(&path, &bytes)?;
        if executable {
            make_executable(&path).map_err(Error::io("write", &path))?;
        }
    }
    commit(&team, "Add the team's resources")?;
    for tool in
        ["claude", "codex", "copilot", "cursor", "opencode"].into_iter().filter_map(provider)
    {
        fs::create_dir_all(home.join(tool.usual_home())).map_err(Error::io("create", &home))?;
    }
    context.write(&home.join(".cursor/mcp.json"), OWN_SERVERS)?;

    // Of the member's variables, only PATH comes along: others could point at their real tools.
    let path = context.machine.variable("PATH").map(|path| ("PATH".to_owned(), path.to_owned()));
    let machine =
        Machine { home: home.clone(), cwd: home.clone(), variables: path.into_iter().collect() };
    let ui = context.ui.in_home(&home);
    let context = &Context { machine: &machine, ui: &ui, dry_run: false };
    let edit = |file, old, new| replace(context, &team.join(file), old, new);
    let mut joining =
        Joining::start(&machine, &Remote::parse(&team.to_string_lossy(), &machine)?, false, false)?;
    joining.set(&machine, &[("primaryRole", json!("backend"))])?;
    let install = joining.save(&machine)?;

    step(
        &ui,
        "1. A backend developer with five tools joins the example team, and runs `teamai apply`",
    );
    apply(&install, context)?;

    step(
        &ui,
        "2. They add a line to a rule. The team changes that rule too, tightens a hook and drops a skill",
    );
    replace(
        context,
        &home.join(".claude").join(RULE),
        "# API errors\n",
        "# API errors\n\nMine: check the staging logs first.\n",
    )?;
    edit(RULE, "Never return a stack trace.", "Never return a stack trace or an SQL statement.")?;
    edit("team-scripts/no-force-push.sh", "(--force|-f)", "(--force|--mirror|-f)")?;
    fs::remove_dir_all(team.join("skills/common/release-notes"))
        .map_err(Error::io("remove", &team))?;
    commit(&team, "Tighten the rules")?;
    apply(&install, context)?;

    step(&ui, "3. Their own line and their own commented config are still there");
    for (file, own) in
        [(home.join(".claude").join(RULE), "Mine:"), (home.join(".cursor/mcp.json"), "// My")]
    {
        let text = fs::read_to_string(&file).map_err(Error::io("read", &file))?;
        text.lines()
            .filter(|line| line.contains(own))
            .for_each(|line| ui.line(format!("{}: {}", ui.path(&file), line.trim())));
    }

    step(&ui, "4. Someone proposes a change. CI runs `teamai plan --base main` for its reviewers");
    edit("manifest/roles.yaml", "[common, frontend]", "[common, frontend, backend]")?;
    edit("agents/reviewer.yaml", "Glob]", "Glob, Bash]")?;
    edit("mcp/mcp.yaml", "servers:\n", NEW_SERVER)?;
    context.write(&team.join("env/secrets.yaml"), NEW_SECRET)?;
    let (plan, _) = plan::team::make(&plan::team::Args::since("main", team.clone()), context)?;
    ui.print(&teamai_plans::team_text(&plan, &ui.style));

    ui.line("");
    match temporary {
        Some(_) => ui.line("That was a scratch home, now removed; `teamai demo DIR` keeps it. To join your team: teamai init REPO"),
        None => ui.line(format!("Look around with, for example: HOME='{}' teamai status", home.display())),
    }
    Ok(Exit::Done)
}

fn step(ui: &Ui, words: &str) {
    ui.heading(format!("── {words}"));
    ui.line("");
}

fn apply(install: &Install, context: &Context<'_>) -> Outcome {
    let request = execute::everything(context, &[]);
    fetch::online(context, install, false, || {
        execute::request(context, install, "apply", Consent::Given, &request)
    })
}

fn make_executable(path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755));
    #[cfg(not(unix))]
    return path.metadata().map(drop);
}

fn replace(context: &Context<'_>, path: &Path, old: &str, new: &str) -> Result<(), Error> {
    let text = fs::read_to_string(path).map_err(Error::io("read", path))?;
    context.write(path, text.replacen(old, new, 1))
}

/// Commits the folder, whatever the member's git set-up says about signing, hooks or line endings.
fn commit(team: &Path, message: &str) -> Result<(), Error> {
    let identity = ["-c", "user.name=Example team", "-c", "user.email=team@example.invalid"];
    for arguments in [
        &["init", "--quiet", "--initial-branch=main"][..],
        &["add", "--all"],
        &["commit", "--quiet", "-m", message],
    ] {
        let mut git = Command::new("git");
        std::env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_"))
            .for_each(|(name, _)| _ = git.env_remove(name));
        git.current_dir(team)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", team.join(".git/none"));
        let failed =
            |why: Cause| Error::caused("cannot run git", why, "Install git 2.32 or later.");
        let output = git.args(identity).args(arguments).output().map_err(|it| failed(it.into()))?;
        if !output.status.success() {
            return Err(failed(teamai_secrets::decode(&output.stderr).0.trim().into()));
        }
    }
    Ok(())
}
