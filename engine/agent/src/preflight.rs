//! Says whether a run is ready, and what it would cost. It calls no model, starts no server and
//! writes nothing.

use std::collections::BTreeSet;

use serde::Serialize;
use teamai_base::{Cancel, Result, real_path};
use teamai_schemas::Limit;

use crate::authorize::offers;
use crate::conversation::tokens;
use crate::model::{Endpoint, Usage};
use crate::prompt::Prompt;
use crate::run::{RED, YELLOW, own_tools};
use crate::skills::Skills;
use crate::tools::{Workspace, has_changes};
use crate::words::is_unspaced;
use crate::{
    AgentMode, AgentRuns, CallApproval, Clarification, ContextProfile, Failure, Memories, Options,
    RunSummary, Setup, StoredRun, sandbox,
};

const RECENT_RUNS: usize = 5;
/// How many of the newest runs, in any root, are looked at.
const SEARCHED_RUNS: usize = 500;
/// In bytes: the most that one `Read` gives.
const LONGEST_READ: u64 = 200_000;

/// Whether a run could start, and what it would be given. Its texts are masked.
#[derive(Clone, Debug, Serialize)]
pub struct Preflight {
    pub ready: bool,
    /// Why it is not.
    pub blockers: Vec<Failure>,
    /// Whether one of them is about the provider or its key.
    #[serde(skip)]
    pub needs_setup: bool,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub mode: AgentMode,
    pub sandbox: Option<&'static str>,
    /// `None` without a task.
    pub clarification: Option<Clarification>,
    pub routing: Routing,
    pub memories: Vec<String>,
    pub skill_count: usize,
    /// Without those of `mcp_servers`, which would have to be started.
    pub tool_count: usize,
    pub mcp_servers: Vec<String>,
    pub recent_runs: Vec<RunSummary>,
    pub pending_approvals: Vec<CallApproval>,
    pub warnings: Vec<String>,
    pub token_budget: TokenBudget,
}

/// How the model is chosen.
#[derive(Clone, Debug, Serialize)]
pub struct Routing {
    /// `flag`, `agent`, `settings` or `default`.
    pub source: &'static str,
    /// The id or alias that was asked for.
    pub requested: Option<String>,
    pub agent: Option<String>,
}

/// An estimate of the first request and its answer.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TokenBudget {
    pub profile: ContextProfile,
    pub task: u64,
    pub memories: u64,
    /// Instructions, rules, the index of skills, and the files that the task names.
    pub context_pack: u64,
    pub tool_metadata: u64,
    pub recent_run_replay: u64,
    pub output_reserve: u64,
    pub total: u64,
    pub window: Option<u64>,
    /// `green`, `yellow`, `red` or `unknown`.
    pub zone: &'static str,
    pub cost_cents: Option<f64>,
}

impl Preflight {
    pub fn of(setup: &Setup, asked: &Options, task: Option<&str>) -> Result<Self> {
        let (options, mut warnings) = setup.resolve_options(asked)?;
        let (mode, text) = (options.mode.unwrap_or_default(), task.unwrap_or_default());
        let refusal = sandbox::sandbox_warning(setup, mode);
        warnings.extend(refusal.clone());
        let resolved = Endpoint::resolve(setup, &options);
        let endpoint = resolved.as_ref().ok();
        let obstacle =
            resolved.as_ref().map_or_else(|failure| Some(failure.clone()), Endpoint::obstacle);
        let (needs_setup, mut blockers) = (obstacle.is_some(), Vec::from_iter(obstacle));
        let skills = Skills::find(setup).unwrap_or_else(|error| {
            blockers.push(error.into());
            Skills::default()
        });
        let prompt = Prompt::new(setup, &options, &skills, text)?;
        let tools = tool_sizes(setup, &options);
        let profile = options.context_profile.unwrap_or_default();
        let mut token_budget =
            TokenBudget { profile, task: tokens(text), ..TokenBudget::default() };
        token_budget.context_pack = named_files(setup, text);
        token_budget.tool_metadata = tools.iter().sum();
        token_budget.add_up(&prompt, endpoint);

        let clarification = task.map(Clarification::of);
        match clarification.as_ref().and_then(|it| it.question.as_ref()) {
            Some(question) if options.clarify => {
                blockers.push(Failure::model_logic("the task is too vague", question));
            }
            Some(question) => warnings.push(format!("The task is vague. {question}")),
            None => {}
        }
        let hint = "Shorten the task, name fewer files, or choose --context-profile lean or a larger --model.";
        match token_budget.zone {
            "red" => blockers.push(Failure::model_logic("the context would start out full", hint)),
            "yellow" => warnings.push(format!("The context would start out nearly full. {hint}")),
            _ => {}
        }
        let sandbox = sandbox::available(setup);
        if sandbox.is_none() && mode.is_confined() && refusal.is_none() {
            let lack = match setup.resources.policy.allows(Limit::Unsandboxed) {
                true => "and the team's policy lets commands run without one",
                false => "so Bash cannot run unattended",
            };
            warnings.push(format!("There is no sandbox here, {lack}. {}", sandbox::advice(setup)));
        }
        if is_dirty(setup) {
            let help = "Commit them to tell the agent's from yours.";
            warnings.push(format!("The checkout has uncommitted changes. {help}"));
        }
        warnings.extend(setup.resources.warnings.iter().chain(&skills.warnings).cloned());
        warnings.extend(Memories::read(setup).warnings);
        let texts = blockers.iter_mut().flat_map(|it| [&mut it.message, &mut it.hint]);
        texts.chain(&mut warnings).for_each(|text| *text = setup.mask(text));

        let runs: Vec<_> = AgentRuns::runs_in_root(setup, SEARCHED_RUNS).collect();
        Ok(Self {
            ready: blockers.is_empty(),
            blockers,
            needs_setup,
            provider: endpoint.map(|it| it.provider.clone()).or(options.provider.clone()),
            model: endpoint.map(|it| it.model.clone()),
            mode,
            sandbox,
            clarification,
            routing: Routing::new(setup, asked, &options),
            memories: prompt.memories,
            skill_count: skills.active.len(),
            tool_count: tools.len(),
            mcp_servers: setup.resources.servers.iter().map(|server| server.name.clone()).collect(),
            recent_runs: runs.iter().take(RECENT_RUNS).map(|run| run.summary()).collect(),
            pending_approvals: runs.iter().flat_map(waiting).collect(),
            warnings,
            token_budget,
        })
    }

    /// The words as a line for a shell. `None` if one holds a secret or cannot be quoted.
    pub fn command_line(setup: &Setup, words: &[String]) -> Option<String> {
        let is_fit =
            |word: &String| setup.scrub(word) == **word && !word.contains(char::is_control);
        shlex::try_join(words.iter().map(String::as_str)).ok().filter(|_| words.iter().all(is_fit))
    }
}

impl Routing {
    fn new(setup: &Setup, asked: &Options, resolved: &Options) -> Self {
        let agent = resolved.agent.as_deref().and_then(|name| setup.agent(name).ok());
        let source = match (&asked.model, &resolved.model) {
            (Some(_), _) => "flag",
            (None, None) => "default",
            (None, model) if agent.is_some_and(|agent| agent.model == *model) => "agent",
            (None, Some(_)) => "settings",
        };
        Self { source, requested: resolved.model.clone(), agent: resolved.agent.clone() }
    }
}

impl TokenBudget {
    /// Adds the prompt, and works out the total and what it means for this model.
    fn add_up(&mut self, prompt: &Prompt, endpoint: Option<&Endpoint>) {
        self.memories = tokens(&prompt.memories.join("\n"));
        self.recent_run_replay = tokens(&prompt.replay);
        let counted = self.memories + self.recent_run_replay;
        self.context_pack += tokens(&prompt.text()).saturating_sub(counted);
        let prompt = counted + self.context_pack;
        let (input, output) = (self.task + prompt + self.tool_metadata, self.profile.reserve());
        (self.output_reserve, self.total) = (output, input + output);
        self.window = endpoint.and_then(|it| it.window);
        self.cost_cents =
            endpoint.and_then(|it| it.cost_cents(&Usage { input, cached: 0, output }));
        self.zone = match self.window.map(|window| self.total as f64 / window as f64) {
            Some(share) if share >= RED => "red",
            Some(share) if share >= YELLOW => "yellow",
            Some(_) => "green",
            None => "unknown",
        };
    }
}

/// Under the id of the run that takes the decision, though a subagent may have asked.
fn waiting(run: &StoredRun) -> Vec<CallApproval> {
    run.pending().into_iter().map(|it| CallApproval { run_id: run.id().to_owned(), ..it }).collect()
}

/// The tokens of each tool that the model would be offered.
fn tool_sizes(setup: &Setup, options: &Options) -> Vec<u64> {
    let mut workspace = Workspace::new(setup, options.mode.unwrap_or_default(), Cancel::default());
    workspace.tool_lists.extend(setup.tools_of(options));
    let specs = own_tools(setup).into_iter().map(|tool| tool.spec);
    specs.filter(|spec| offers(&spec.name, &workspace)).map(|spec| spec.tokens()).collect()
}

/// The tokens of the files in the root that the task names, which the agent is likely to read.
fn named_files(setup: &Setup, task: &str) -> u64 {
    let is_gap = |it: char| it.is_whitespace() || "`'\"()<>,;:!?，。：；".contains(it);
    let words = task.split(is_gap).chain(task.split(|it| is_gap(it) || is_unspaced(it)));
    let words: BTreeSet<&str> =
        words.map(|word| word.trim_start_matches('@').trim_end_matches('.')).collect();
    let file = |word: &str| {
        let places = [&setup.root, &setup.machine.cwd].map(|at| at.join(word));
        places.into_iter().find(|it| it.is_file())
    };
    let files: BTreeSet<_> =
        words.into_iter().filter_map(file).map(|path| real_path(&path)).collect();
    let inside = files.iter().filter(|path| path.starts_with(&setup.root));
    let sizes = inside.filter_map(|path| path.metadata().ok());
    sizes.map(|about| about.len().min(LONGEST_READ).div_ceil(4)).sum()
}

fn is_dirty(setup: &Setup) -> bool {
    let at_root = setup.moved_to(&setup.root);
    at_root
        .is_ok_and(|it| has_changes(&Workspace::new(&it, AgentMode::ReadOnly, Cancel::default())))
}
