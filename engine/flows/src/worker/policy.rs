//! What a headless tool may do in one job, once the team's policy has had its say.

use teamai_agent::{AgentMode, Budget, Setup, Untrusted, Watcher};
use teamai_base::Result;
use teamai_core::Install;
use teamai_schemas::{Limit, Model, Permission, RuleEffect, Subject, printable};

use super::{Engine, Job};

/// The mode, model, budget, tools and servers of one job.
pub(super) struct JobPolicy<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) watcher: &'a dyn Watcher,
    pub(super) engine: Engine,
    pub(super) setup: &'a Setup,
    pub(super) mode: AgentMode,
    /// `None` leaves the choice to the tool.
    pub(super) model: Option<Model>,
    pub(super) budget: Budget,
    /// The name and the instructions of the team's agent.
    pub(super) role: Option<(&'a str, &'a str)>,
    /// That agent's `tools:`, in Claude Code's names.
    pub(super) tools: Option<&'a [String]>,
    /// The team's MCP servers that the job has, and those that it must not have.
    pub(super) servers: Vec<&'a str>,
    pub(super) withheld: Vec<&'a str>,
    /// The project's files for the tool, if the member has not agreed to them.
    pub(super) untrusted: Option<Untrusted>,
    pub(super) warnings: Vec<String>,
}

impl<'a> JobPolicy<'a> {
    pub(super) fn new(job: &'a Job<'a>, watcher: &'a dyn Watcher) -> Result<Self> {
        let (engine, setup, resources) = (job.engine, job.setup, job.setup.resources());
        let (resolved, mut warnings) = setup.resolve_options(&job.options)?;

        let untrusted = setup.untrusted_for(engine.id());
        let meanwhile = format!("Meanwhile {} takes no setting from the project.", engine.name());
        warnings.extend(untrusted.iter().map(|it| format!("{} {meanwhile}", it.warning())));
        let agent =
            job.options.agent.as_ref().and_then(|name| resources.agents.get_key_value(name));
        let tools = agent.and_then(|(_, agent)| agent.tools.as_deref());
        let is_wanted = |name: &&str| {
            let of_server = |entry: &String| {
                entry.strip_prefix("mcp__").and_then(|it| it.split("__").next()) == Some(name)
            };
            job.servers.is_none_or(|only| only.iter().any(|it| it == name))
                && tools.is_none_or(|list| list.iter().any(of_server))
        };
        let (servers, withheld) =
            resources.servers.iter().map(|server| server.name.as_str()).partition(is_wanted);
        let mut policy = Self {
            job,
            watcher,
            engine,
            setup,
            mode: resolved.mode.unwrap_or_default(),
            model: None,
            budget: resolved.budget,
            role: agent.map(|(name, agent)| (name.as_str(), agent.instructions.trim())),
            tools,
            servers,
            withheld,
            untrusted,
            warnings,
        };
        // The model in the member's settings is the built-in agent's, so it is passed over.
        let model = job.options.model.as_deref().or_else(|| agent?.1.model.as_deref());
        policy.model = model.and_then(|name| policy.model_for(name));
        Ok(policy)
    }

    fn model_for(&mut self, name: &str) -> Option<Model> {
        let (engine, aliases) = (self.engine, &self.setup.resources().tool_aliases);
        let model = match aliases.get(name) {
            Some(alias) => alias.get(engine.id())?.clone()?,
            None if ["", "inherit", "default", "strong", "fast"].contains(&name) => return None,
            None => Model { id: name.to_owned(), effort: None },
        };
        let why = match engine {
            Engine::Codex if ["sonnet", "opus", "haiku"].contains(&model.id.as_str()) => {
                "is a name of Claude Code's"
            }
            Engine::OpenCode if !model.id.contains('/') => "is not of the form provider/model",
            _ => return Some(model),
        };
        let tool = engine.name();
        self.warnings.push(format!("The model `{}` {why}, so {tool} uses its own.", model.id));
        None
    }

    pub(super) fn warn(&self, text: &str) {
        self.watcher.warn(&printable(&self.setup.mask(text)));
    }

    pub(super) fn allows(&self, limit: Limit) -> bool {
        self.setup.resources().policy.allows(limit)
    }

    /// Whether the agent may use this tool, at least for some calls.
    pub(super) fn lists(&self, tool: &str) -> bool {
        self.tools.is_none_or(|list| list.iter().any(|it| it.split('(').next() == Some(tool)))
    }

    /// The agent's entries such as `Bash(git *)`, unless it has all of that tool.
    pub(super) fn narrowed(&self, tool: &str) -> Option<Vec<Permission>> {
        let list = self.tools.filter(|list| list.iter().all(|entry| entry != tool))?;
        let rules =
            list.iter().filter_map(|entry| Permission::parse(RuleEffect::Allow, entry).ok());
        Some(rules.filter(|rule| rule.tool() == tool).collect())
    }

    /// The team's rules. An allow does not make a read-only job one that writes.
    pub(super) fn rules(&self, effect: RuleEffect) -> impl Iterator<Item = &'a Permission> + '_ {
        let only_reads = effect == RuleEffect::Allow && self.mode == AgentMode::ReadOnly;
        let reads =
            |rule: &Permission| matches!(rule.subject, Subject::Mcp { .. } | Subject::Read(_));
        let rules = self.setup.resources().policy.rules.iter();
        rules.filter(move |rule| rule.effect == effect && (!only_reads || reads(rule)))
    }

    /// The denies, then the asks, which no one is there to answer.
    pub(super) fn refusals(&self) -> impl Iterator<Item = &'a Permission> + '_ {
        self.rules(RuleEffect::Deny).chain(self.rules(RuleEffect::Ask))
    }

    /// Warns of the rules that the job cannot carry, if no pull has put the dispatcher into the
    /// tool, or if the job's folder is outside the project that the team is joined for.
    pub(super) fn rely_on_dispatcher(&mut self, is_in_tool: bool, rules: &[&Permission]) {
        let own = self.setup.resources().install.as_ref().map(|install| install.data.clone());
        let found = Install::find(self.setup.machine()).ok().map(|install| install.data);
        let (tool, Some(first)) = (self.engine.name(), rules.first()) else { return };
        let more = match rules.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let fix = match (is_in_tool, own == found) {
            (true, true) => return,
            (false, _) => format!("Start {tool} once, then run `teamai pull`."),
            (_, false) => "Join the team with `--scope user` for that.".to_owned(),
        };
        self.warnings
            .push(format!("{tool} is not bound here by the rule about {first}{more}. {fix}"));
    }
}
