//! What the lead is asked. The project's and the team's instructions are in its system prompt.

use teamai_agent::AgentMode;
use teamai_agent::text::{bullets, joined};

use super::patterns::{PATTERNS, suggest};
use super::recon::ProjectSurvey;
use super::vet::PlanDefect;

/// More would bury the first, and most follow from it.
const MOST_FAULTS: usize = 12;

const METHOD: &str = "\
You are the lead of a crew of agents. Do not do the task: plan it. You can only read. Each teammate \
has a context of its own, and knows only the goal, its role, its files, its task, and the results of \
the tasks that this needs.

1. Look around. Start from the notes below, and read only what you need in order to split the work.
2. Split it into units. Each has files that no other unit changes, and a deliverable.
3. Choose the pattern that fits.
4. Order the tasks. Producers come first: schemas, shared types and interfaces are tasks of their \
own, which the tasks that use them need. Name those interfaces in the prompts. Add no other \
dependency, since tasks that do not need each other run side by side.";

const FORM: &str = "\
Answer with the whole plan in one fenced YAML block, like this:

```yaml
pattern: cross-layer
teammates:
  - name: api
    role: Builds the HTTP API
    owns: [\"api/**\", \"shared/types.ts\"]
    context: [\"api/routes.ts\"]
  - name: web
    role: Builds the page
    owns: [\"web/**\"]
tasks:
  - id: types
    owner: api
    prompt: |
      Define `Tag` and `TagList` in shared/types.ts.
    deliverable: The types that the API and the page share
    needs: []
  - id: page
    owner: web
    prompt: |
      Show the `TagList` from GET /tags in web/tags.tsx.
    deliverable: A page that lists the tags
    needs: [types]
```

- `owns` are globs from the root, in which `*` stays in one folder and `**` crosses folders. A \
teammate can write nothing else, so cover every file that its tasks create or change. With none, it \
only reads, and its answer is its deliverable.
- No path may match the globs of two teammates, even if no such file exists: `**/*.test.ts` overlaps \
`api/**`. To give away a part of a folder, list that same glob under the folder owner's `excludes`.
- A file that several need to change, such as a manifest, has one owner, who changes it for all.
- `context` lists files to read first. Names and ids are letters, digits, `-` and `_`; `lead` is taken.
- Use no keys but those named here. Leave the choice of models alone, unless the task names one \
for a teammate's `model`.";

pub(super) fn first(recon: &ProjectSurvey<'_>, roles: Option<usize>) -> String {
    let size = match roles {
        Some(1) => "The crew has exactly 1 teammate.".to_owned(),
        Some(count) => format!("The crew has exactly {count} teammates."),
        None => "Take 3 to 5 teammates, or fewer if the work does not split that far.".to_owned(),
    };
    let patterns = PATTERNS.map(|it| format!("`{}`, for {}. {}", it.id, it.fits, it.layout));
    let tasks = "Give each up to 5 or 6 tasks; invent none to get there.";
    let parts = [
        format!("Plan a crew for this task:\n\n{}", recon.task),
        format!("## How\n\n{METHOD}\n\n{size} {tasks}"),
        bullets("Patterns", patterns),
        format!("The words of the task suggest `{}`.", suggest(recon.task)),
        recon.notes.clone(),
        bullets("Constraints", constraints(recon)),
        format!("## Your answer\n\n{FORM}"),
    ];
    joined(parts, "\n\n")
}

fn constraints(recon: &ProjectSurvey<'_>) -> Vec<String> {
    let mode = match recon.mode {
        AgentMode::ReadOnly => "Teammates can only read, so give none of them `owns`.",
        AgentMode::Prompt => "A person approves each change and each command, so plan few of them.",
        AgentMode::WorkspaceWrite => "Teammates can edit their files, and cannot run commands.",
        _ => {
            "Teammates can edit their files, and run commands in a sandbox. A task's `check` may \
             be a shell command that must succeed for it to count as done."
        }
    };
    let worktree = "`isolation: worktree` gives a teammate a checkout of its own, which is merged \
        after each task. Use it only where builds would disturb each other.";
    let (tools, servers) = (recon.tools.join(", "), recon.servers.join(", "));
    let tools = format!("Only if the task asks for it, a teammate's `tool` may be: {tools}.");
    let servers = format!("A teammate's `mcpServers` may narrow these servers: {servers}.");
    let lines = [
        Some(mode),
        recon.is_empty.then_some("The folder is empty."),
        recon.has_commit.then_some(worktree),
        (!recon.tools.is_empty()).then_some(&tools),
        (!recon.servers.is_empty()).then_some(&servers),
    ];
    lines.into_iter().flatten().map(str::to_owned).collect()
}

pub(super) fn again(faults: &[PlanDefect]) -> String {
    let lines =
        faults.iter().take(MOST_FAULTS).map(|it| format!("\n- {}. Fix: {}.", it.what, it.fix));
    let ask = "Answer with the whole plan again, in one fenced YAML block.";
    format!("Mend the crew's plan. It cannot run:\n{}\n\n{ask}", lines.collect::<String>())
}
