//! Checks what hooks, servers, agents and workflows need from the rest of the team.

use std::collections::BTreeSet;

use teamai_core::graph::{definitions, embedded_refusal, filled, refusal, runs_a_team_script};
use teamai_schemas::workflow::{Prompt, Step, StepAction, StepPlace};
use teamai_schemas::{Address, Agent, Body, CheckName, Hook, Kind, RECALL, Resource, Server, Team};

use super::{Finding, Level, hint, is_unread};

const SCRIPTS: &str = ".teamai/team-scripts/";
/// Set on a member's machine without anyone asking.
pub const USUAL_VARIABLES: &[&str] = &[
    "HOME",
    "USER",
    "USERNAME",
    "USERPROFILE",
    "LOGNAME",
    "PATH",
    "PWD",
    "SHELL",
    "LANG",
    "TMPDIR",
    "TEMP",
    "APPDATA",
    "LOCALAPPDATA",
];

/// Checks that what each resource names exists, and that the team's policy allows it.
pub fn check_needs(team: &Team) -> Vec<Finding> {
    let mut needs = Needs { team, findings: Vec::new() };
    for resource in &team.resources {
        if let Some(why) = embedded_refusal(resource, &team.settings) {
            let help = "allow it in teamai.yaml, or take the hook or the server out";
            needs.fail(
                CheckName::Policy,
                resource,
                &format!("is skipped for everyone: {why}"),
                help,
            );
        }
        match &resource.body {
            Body::Hook(hook) => needs.hook(resource, hook),
            Body::Server(server) => needs.server(resource, server),
            Body::Agent(agent) => needs.agent(resource, agent),
            Body::Workflow(own) => own.all_steps().iter().for_each(|(_, step)| needs.step(step)),
            _ => {}
        }
    }
    needs.findings
}

struct Needs<'a> {
    team: &'a Team,
    findings: Vec<Finding>,
}

impl<'a> Needs<'a> {
    /// The team lists its resources sorted by address.
    fn of_kind(&self, kind: Kind) -> &'a [Resource] {
        let all = &self.team.resources;
        &all[all.partition_point(|r| r.address.kind() < kind)
            ..all.partition_point(|r| r.address.kind() <= kind)]
    }

    /// Adds a failure whose message starts with the resource's address.
    fn fail(&mut self, check: CheckName, of: &Resource, what: &str, help: &str) -> &mut Finding {
        let message = format!("{} {what}", of.address);
        self.findings.push_mut(Finding::fail(check, &of.source, message, help))
    }

    fn step(&mut self, step: &Step) {
        let fail = |what, help: &str| Finding::fail(CheckName::Workflows, &step.source, what, help);
        if let StepPlace::Team(branch) = &step.place
            && branch.expressions().is_empty()
            && let Some((_, why)) = teamai_core::repo::branch_fault(&branch.to_string())
        {
            self.findings.push(fail(format!("`{branch}` {why}"), "name another branch"));
        }
        if let StepAction::Prompt(Prompt { agent: Some(name), .. }) = &step.action {
            let agents = self.of_kind(Kind::Agent).iter().map(|agent| agent.address.name());
            let known =
                Vec::from_iter(agents.chain(["teamai", "claude", "codex", "opencode", RECALL]));
            if !known.contains(&name.as_str()) {
                let usual = "name one of the team's agents, or `claude`, `codex` or `opencode`";
                let (what, near) = (format!("there is no agent `{name}`"), hint(name, known));
                self.findings.push(fail(what, near.as_deref().unwrap_or(usual)));
            }
        }
    }

    fn hook(&mut self, resource: &Resource, hook: &Hook) {
        if self.team.settings.require_team_scripts && !runs_a_team_script(&hook.command) {
            let fault = "is skipped for everyone: sharing.hooks.requireTeamScripts allows only one plain call of a team script";
            let help =
                format!("move the command into team-scripts/, and write `sh ~/{SCRIPTS}<name>`");
            self.fail(CheckName::Policy, resource, fault, &help);
        }
        for (at, _) in hook.command.match_indices(SCRIPTS) {
            let is_program = !hook.command[..at].trim_start().contains(char::is_whitespace);
            self.script(resource, &hook.command[at + SCRIPTS.len()..], is_program);
        }
    }

    /// `text` is a command from the start of a script's name on.
    fn script(&mut self, resource: &Resource, text: &str, is_program: bool) {
        let ends = |c: char| c.is_whitespace() || "\"'`;&|<>():,".contains(c);
        let scripts = self.of_kind(Kind::Script);
        // A name may hold a space, so it is looked for before the word is cut out.
        let is_named = |script: &&Resource| {
            text.strip_prefix(script.address.name())
                .is_some_and(|rest| rest.chars().next().is_none_or(ends))
        };
        if let Some(script) = scripts.iter().find(is_named) {
            if is_program && matches!(script.body, Body::Script { executable: false, .. }) {
                let fault = format!("runs {}, which is not executable", script.source);
                let help = "`chmod +x` it, or call it through `sh`";
                self.fail(CheckName::References, resource, &fault, help).level = Level::Warn;
            }
            return;
        }
        let name = text.split(ends).next().unwrap_or_default();
        let names = scripts.iter().map(|script| script.address.name());
        let folder = format!("{}/", name.trim_end_matches('/'));
        if name.is_empty()
            || name.contains(['$', '*', '?', '[', '{', '\\'])
            || names.clone().any(|other| other.starts_with(&folder))
        {
            return;
        }
        // Some teams fill the folder from their post-pull script.
        let level = if self.team.settings.post_pull.is_some() { Level::Warn } else { Level::Fail };
        let help =
            hint(name, names).unwrap_or_else(|| "add the script, or correct its name".to_owned());
        let fault = format!("names team-scripts/{name}, which the repo lacks");
        self.fail(CheckName::References, resource, &fault, &help).level = level;
    }

    fn server(&mut self, resource: &Resource, server: &Server) {
        if is_unread(self.team, Kind::Env) || is_unread(self.team, Kind::Secret) {
            return;
        }
        let (variables, secrets) = (self.of_kind(Kind::Env), self.of_kind(Kind::Secret));
        let declared = variables.iter().chain(secrets).map(|other| other.address.name());
        for name in server.transport.required_variables() {
            if !declared.clone().chain(USUAL_VARIABLES.iter().copied()).any(|other| other == name) {
                let help = hint(&name, declared.clone()).unwrap_or_else(|| {
                    "add it to env/secrets.yaml, or to env/env.yaml if it is no secret".to_owned()
                });
                let fault = format!("uses `${{{name}}}`, which nothing declares");
                self.fail(CheckName::References, resource, &fault, &help);
            }
        }

        // A namespace's variables may give it a command or a host that the root's do not.
        let namespaces: BTreeSet<Option<&str>> =
            variables.iter().map(|other| other.namespace.as_deref()).chain([None]).collect();
        let refused = |namespace: Option<&str>| {
            let body = |kind, name: &str| {
                let named = self.of_kind(kind).iter().filter(|it| it.address.name() == name);
                let within = |place| named.clone().find(|it| it.namespace.as_deref() == place);
                within(namespace).or_else(|| within(None)).map(|other| &other.body)
            };
            refusal(&filled(&server.transport, body, |_| false), &self.team.settings)
        };
        if let Some(reasons) = namespaces.into_iter().map(refused).collect::<Option<Vec<String>>>()
        {
            let fault = format!("is skipped for everyone: {}", reasons[0]);
            let help = "allow it in teamai.yaml, or change the server";
            self.fail(CheckName::Policy, resource, &fault, help);
        }
    }

    fn agent(&mut self, resource: &Resource, agent: &Agent) {
        let Some(model) = agent.model.as_deref() else { return };
        let aliases = definitions(self.team, &Address::new(Kind::Alias, model));
        let is_alias = matches!(model, "strong" | "fast") || !aliases.is_empty();
        let is_empty = |it: &Resource| matches!(&it.body, Body::Alias(tools) if tools.is_empty());
        let maps_none = self.team.resources[aliases].iter().all(is_empty);
        if is_alias && maps_none && !is_unread(self.team, Kind::Alias) {
            let place = format!("`aliases.{model}` in models/aliases.yaml");
            let help = format!("give it a model for each tool under {place}");
            let fault = format!("uses the alias `{model}`, which maps no tool");
            self.fail(CheckName::Models, resource, &fault, &help);
        }
    }
}
