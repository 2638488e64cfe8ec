//! `teamai demo`: runs a member's first steps on the example team, in a scratch home.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use teamai_base::access::replace_file;
use teamai_base::{Cause, real_path};
use teamai_core::Remote;
use teamai_providers::provider;
use teamai_setup::Joining;

use super::plan;
use crate::execute::{self, Confirm};
use crate::prelude::*;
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
const TOOLS: [&str; 5] = ["claude", "codex", "copilot", "cursor", "opencode"];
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
        let (path, bits) = (team.join(path), if executable { 0o755 } else { 0o666 });
        replace_file(&path, &bytes, bits).map_err(Error::io("write", &path))?;
    }
    commit(&team, "Add the team's resources")?;
    for tool in TOOLS.into_iter().filter_map(provider) {
        fs::create_dir_all(home.join(tool.usual_home())).map_err(Error::io("create", &home))?;
    }
    context.write(&home.join(".cursor/mcp.json"), OWN_SERVERS)?;

    // Of the member's variables, only PATH comes along: others could point at their real tools.
    let path = context.machine.variable("PATH").map(|path| ("PATH".to_owned(), path.to_owned()));
    let machine =
        Machine { home: home.clone(), cwd: home.clone(), variables: path.into_iter().collect() };
    let ui = context.ui.in_home(&home);
    let context = &Context { machine: &machine, ui: &ui, dry_run: false };
    let (rule, servers) = (home.join(".claude").join(RULE), home.join(".cursor/mcp.json"));
    let read = |path: &Path| fs::read_to_string(path).map_err(Error::io("read", path));
    let replace = |path: &Path, old, new| context.write(path, read(path)?.replacen(old, new, 1));
    let edit = |file, old, new| replace(&team.join(file), old, new);
    let mut joining =
        Joining::start(&machine, &Remote::parse(&team.to_string_lossy(), &machine)?, false, false)?;
    joining.set(&machine, &[("primaryRole", json!("backend"))])?;
    let install = joining.save(&machine)?;
    let request = execute::everything(context, &[]);
    let apply = || execute::request(context, &install, "apply", Confirm::Given, &request);
    let step = |words: &str| {
        ui.heading(format!("── {words}"));
        ui.line("");
    };

    step("1. A backend developer with five tools joins the example team, and runs `teamai apply`");
    fetch::online(context, &install, false, apply)?;

    step(
        "2. They add a line to a rule. The team changes that rule too, tightens a hook and drops a skill",
    );
    replace(&rule, "# API errors\n", "# API errors\n\nMine: check the staging logs first.\n")?;
    edit(RULE, "Never return a stack trace.", "Never return a stack trace or an SQL statement.")?;
    edit("team-scripts/no-force-push.sh", "(--force|-f)", "(--force|--mirror|-f)")?;
    fs::remove_dir_all(team.join("skills/common/release-notes"))
        .map_err(Error::io("remove", &team))?;
    commit(&team, "Tighten the rules")?;
    fetch::online(context, &install, false, apply)?;

    step("3. Their own line and their own commented config are still there");
    for (file, own) in [(rule, "Mine:"), (servers, "// My")] {
        for line in read(&file)?.lines().filter(|line| line.contains(own)) {
            ui.line(format!("{}: {}", ui.path(&file), line.trim()));
        }
    }

    step("4. Someone proposes a change. CI runs `teamai plan --base main` for its reviewers");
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

/// Commits the folder, whatever the member's git set-up says about signing, hooks or line endings.
fn commit(team: &Path, message: &str) -> Result<()> {
    let identity = ["-c", "user.name=Example team", "-c", "user.email=team@example.invalid"];
    let init = ["init", "--quiet", "--initial-branch=main"];
    for arguments in [&init[..], &["add", "--all"], &["commit", "--quiet", "-m", message]] {
        let mut git = Command::new("git");
        let mut names = Vec::from_iter(std::env::vars_os().map(|(name, _)| name));
        names.retain(|name| name.as_encoded_bytes().starts_with(b"GIT_"));
        names.iter().for_each(|name| _ = git.env_remove(name));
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
