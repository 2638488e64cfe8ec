//! Takes the plan out of the lead's answer. It passes the checks of any plan, and then those for
//! one that no person wrote: what the lead has read may have been written to mislead it.

use teamai_agent::text::{head, joined};
use teamai_agent::{AgentMode, Options, Setup};
use teamai_schemas::{CrewPlan, Problem, Teammate, listed};

use super::estimate::tool;
use super::recon::ProjectSurvey;
use super::{MOST_ROLES, patterns};
use crate::crew::CheckedPlan;
use crate::crew::roster::own_options;

/// What is wrong with the lead's plan, and how to mend it.
pub(super) struct PlanDefect {
    pub(super) what: String,
    pub(super) fix: String,
}

fn fault(what: impl Into<String>, fix: impl Into<String>) -> PlanDefect {
    PlanDefect { what: what.into(), fix: fix.into() }
}

/// The plan, and what was changed in it that the member should know.
pub(super) fn plan(
    answer: &str,
    recon: &ProjectSurvey<'_>,
    options: &Options,
    roles: Option<usize>,
) -> Result<(CheckedPlan, Vec<String>), Vec<PlanDefect>> {
    let ProjectSurvey { setup, task, .. } = *recon;
    let Some(text) = extract(answer) else {
        let start = head(&joined(answer.split_whitespace().take(40), " "), 200);
        let what = format!("its answer holds no plan, and begins \"{start}\"");
        return Err(vec![fault(what, "give `teammates:` and `tasks:`")]);
    };
    let defect = |it: &Problem| fault(it.to_string(), it.help.trim_end_matches('.'));
    let read = CheckedPlan::read_in(setup.root(), "plan", text.as_bytes());
    let CheckedPlan(mut plan) = read.map_err(|all| Vec::from_iter(all.iter().map(defect)))?;
    let mut faults = size(&plan, roles).into_iter().collect::<Vec<_>>();
    plan.teammates.iter().for_each(|teammate| references(teammate, recon, &mut faults));
    if !faults.is_empty() {
        return Err(faults);
    }

    plan.goal = Some(setup.mask(task));
    plan.pattern.get_or_insert_with(|| patterns::suggest(task).to_owned());
    let (mut notes, cheaper) = (Vec::new(), cheaper_model(setup, options));
    for teammate in &mut plan.teammates {
        limit_mode(teammate, recon.mode, &mut notes);
        let is_known =
            |model: &str| setup.resources().aliases.contains_key(model) || task.contains(model);
        if let Some(model) = teammate.model.take_if(|model| !is_known(model)) {
            let choice = format!("the model `{model}` for `{}`", teammate.name);
            notes.push(format!("The lead chose {choice}. You did not, so it is left out."));
        }
        let has_agent = own_options(setup, teammate).agent.is_some();
        if tool(teammate).is_none() && !has_agent && teammate.model.is_none() {
            teammate.model = cheaper.map(str::to_owned);
        }
    }
    Ok((CheckedPlan(plan), notes))
}

/// The last fenced block that has a plan, or else the answer from where a plan starts.
fn extract(answer: &str) -> Option<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<(&str, Vec<&str>)>);
    for line in answer.lines() {
        // A fence that is indented further is inside a task's prompt.
        let scope = &line[..line.len() - line.trim_start().trim_start_matches(['`', '~']).len()];
        let is_fence = scope.trim_start().len() >= 3;
        match &mut open {
            Some((start, _)) if line.trim_end() == *start => {
                blocks.extend(open.take().map(|it| it.1))
            }
            Some((_, lines)) => lines.push(line),
            None if is_fence => open = Some((scope, Vec::new())),
            None => {}
        }
    }
    blocks.extend(open.map(|(_, lines)| lines));
    let keys = ["{", "---", "version:", "goal:", "pattern:", "teammates:", "tasks:"];
    let starts = |line: &str| keys.iter().any(|it| line.starts_with(it));
    let bare = answer.lines().skip_while(|line| !starts(line)).collect::<Vec<_>>();
    // Without a fence of its own, a plan may still have one in a prompt.
    let mut texts = blocks.iter().rev().chain([&bare]).map(|lines| lines.join("\n") + "\n");
    texts.find(|text| text.contains("teammates"))
}

fn size(plan: &CrewPlan, roles: Option<usize>) -> Option<PlanDefect> {
    let count = plan.teammates.len();
    let has = format!("it has {}", teamai_base::words::counted(count, "teammate"));
    let Some(roles) = roles else {
        return (count > MOST_ROLES).then(|| fault(has, format!("take at most {MOST_ROLES}")));
    };
    let fix = format!("split the work among exactly {roles}");
    (roles != count).then(|| fault(format!("{has}, not {roles}"), fix))
}

/// What it names must exist here.
fn references(teammate: &Teammate, recon: &ProjectSurvey<'_>, faults: &mut Vec<PlanDefect>) {
    let mut check = |key: &str, value: &str, known: Vec<&str>| {
        if !known.contains(&value) {
            let others = format!("leave `{key}` out, or choose from {}", listed(&known));
            let fix = if known.is_empty() { format!("leave `{key}` out") } else { others };
            let name = &teammate.name;
            faults.push(fault(format!("`{name}` has `{key}: {value}`, which is not here"), fix));
        }
    };
    if let Some(agent) = &teammate.agent {
        check("agent", agent, recon.setup.resources().agents.keys().map(String::as_str).collect());
    }
    if let Some(tool) = tool(teammate) {
        check("tool", tool, recon.tools.clone());
    }
    for server in teammate.mcp_servers.iter().flatten() {
        check("mcpServers", server, recon.servers.clone());
    }
    if let Some(isolation) = teammate.isolation.as_deref().filter(|_| !recon.has_commit) {
        check("isolation", isolation, Vec::new());
    }
}

/// The mode is written out, so that the plan shows it and a saved plan keeps it.
fn limit_mode(teammate: &mut Teammate, highest: AgentMode, notes: &mut Vec<String>) {
    let Some(asked) = &teammate.mode else {
        let reads = teammate.owns.is_empty() && highest < AgentMode::Allow;
        teammate.mode = Some(if reads { AgentMode::ReadOnly } else { highest }.name().to_owned());
        return;
    };
    // The one name that the agent lacks is `dontAsk`, which is `prompt` with no one to ask.
    if asked.parse().unwrap_or(AgentMode::Prompt) > highest {
        let choice = format!("the mode {asked} for `{}`", teammate.name);
        notes.push(format!("The lead asked for {choice}, which gets {highest}."));
        teammate.mode = Some(highest.name().to_owned());
    }
}

/// The team's `fast` alias, or Sonnet under a dearer Claude. A `--model` is meant for everyone.
fn cheaper_model(setup: &Setup, options: &Options) -> Option<&'static str> {
    let quote = |model: Option<&str>| {
        let asked = Options { model: model.map(str::to_owned), ..options.clone() };
        teamai_agent::quote(setup, &asked, [10_000, 0, 1_000])
    };
    let (lead, price) = quote(None).filter(|_| options.model.is_none())?;
    let has_fast =
        setup.resources().aliases.get("fast").is_some_and(|it| it.iter().any(Option::is_some));
    ["fast", "sonnet"].into_iter().find(|name| {
        quote(Some(name)).is_some_and(|(model, own)| match own.zip(price) {
            _ if model == lead || (*name == "fast" && !has_fast) => false,
            Some((own, price)) => own < price && (*name == "fast" || model.contains("sonnet")),
            None => *name == "fast",
        })
    })
}

#[cfg(test)]
mod tests {
    use super::extract;

    #[test]
    fn the_plan_is_found_however_it_is_wrapped() {
        let plan = "teammates: []\ntasks:\n  - prompt: |\n      ```sh\n      make\n      ```\n";
        for answer in [
            plan.to_owned(),
            format!("Here it is:\n\n{plan}"),
            format!("```yaml\n{plan}```\nDone."),
            format!("~~~~\n{plan}~~~~\n```sh\nteamai crew\n```").replace('\n', "\r\n"),
            format!("```yaml\nteammates: [draft]\n```\nBetter:\n```yaml\n{plan}"),
        ] {
            assert_eq!(extract(&answer).as_deref(), Some(plan), "{answer}");
        }
        assert_eq!(extract("I need no teammates."), None);
    }
}
