//! `teamai chat`: a conversation with the built-in agent, and its slash commands.

use std::sync::atomic::Ordering::Relaxed;

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use teamai_agent::{AgentRuns, Options, Run, Setup};
use teamai_schemas::did_you_mean;

use super::{daily, run, runs};
use crate::agent::{Flags, Root, Screen, Showing, interrupt};
use crate::help::command_of;
use crate::prelude::*;

/// Talk with the built-in agent. `/help` lists its commands
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    root: Root,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    showing: Showing,
}

/// Each slash command's usage, and what it does.
const COMMANDS: &[(&str, &str)] = &[
    ("/setup", "Save a provider and a mode"),
    ("/daily", "Whether the agent is ready, and what waits"),
    ("/preflight TASK", "The same for a task, with its estimated cost"),
    ("/runs", "List runs"),
    ("/resume [RUN]", "Continue this run, or another in this folder"),
    ("/approve [TOKEN] [--deny]", "Approve or deny the call that waits, and continue"),
    ("/permission [MODE]", "Show or change the mode"),
    ("/model [[PROVIDER] MODEL]", "Show or change the model"),
    ("/memory [add TEXT | WORDS]", "List, add or search memories"),
    ("/progress [on|off]", "Show model calls and tool calls"),
    ("/stream [on|off]", "Print text as it arrives"),
    ("/compact", "Summarise the conversation so far"),
    ("/help", "This list"),
    ("/exit", "Leave. So does Ctrl-D"),
];

struct Chat<'a> {
    setup: &'a Setup,
    screen: &'a Screen<'a>,
    context: &'a Context<'a>,
    options: Options,
    /// From the first prompt on.
    run: Option<Run<'a>>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (setup, options, ui) = (args.root.load(context.machine)?, args.flags.options(), context.ui);
    if context.dry_run {
        return daily::show(&setup, &options, "", context);
    }
    let screen = args.showing.screen(ui);
    screen.stream.fetch_or(ui.interactive && !ui.json && !args.showing.json_stream, Relaxed);
    let mut chat = Chat { setup: &setup, screen: &screen, context, options, run: None };
    let (model, root) = (teamai_agent::describe(&setup, &chat.options)?, ui.path(setup.root()));
    ui.info(format!("{model} in {root}. /help lists the commands."));

    let failed = |error| Error::caused("cannot read a line", error, "Use `teamai run`.");
    let mut editor = DefaultEditor::new().map_err(failed)?;
    let history = context.machine.data().join("chat-history");
    let _ = editor.load_history(&history);
    let mut exit = Exit::Done;
    loop {
        let line = match editor.readline(if ui.interactive { "> " } else { "" }) {
            Ok(line) if ["/exit", "/quit"].contains(&line.trim()) => break,
            Ok(line) if line.trim().is_empty() => continue,
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(failed(error)),
        };
        interrupt().set(false);
        let began = std::time::SystemTime::now();
        exit = chat.take(line.trim()).unwrap_or_else(|error| {
            ui.error(&error);
            Exit::Incomplete
        });
        if let Some(run) = &chat.run {
            teamai_sessions::note_turn(context.machine, run.stored(), began);
        }
        if ui.interactive && editor.add_history_entry(&line).is_ok() {
            let _ = editor.append_history(&history);
        }
    }
    chat.run.into_iter().for_each(|run| run.close("prompt_input_exit"));
    // A script can tell how its last line went.
    Ok(if ui.interactive { Exit::Done } else { exit })
}

impl<'a> Chat<'a> {
    fn take(&mut self, line: &str) -> Outcome {
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // `/etc/hosts is wrong` is a prompt.
        if !command.starts_with('/') || command[1..].contains(['/', '.']) {
            let ending = match &mut self.run {
                Some(run) => run.say(line),
                none => none
                    .insert(Run::new(self.setup, line, &self.options, self.screen, interrupt())?)
                    .drive(),
            };
            return self.screen.conclude(&ending, true);
        }
        let (context, ui, rest) = (self.context, self.context.ui, rest.trim());
        let words: Vec<&str> = rest.split_whitespace().collect();
        let mut change = Options::default();
        match (command, &words[..]) {
            ("/setup", []) => {
                run::setup::run(self.setup, &self.options, false, false, context)?;
                // What it saved holds from now on.
                change =
                    crate::agent::load(context.machine, Some(self.setup.root()))?.saved_options();
            }
            ("/daily" | "/preflight", _) => {
                return daily::show(self.setup, &self.options, rest, context);
            }
            ("/runs", []) => return runs::list(runs::LISTED, context),
            ("/resume", []) => return self.go_on(),
            ("/resume", [id]) => return self.take_up(id),
            ("/approve", _) => return self.approve(&words),
            ("/permission" | "/model", []) => {}
            ("/permission", [mode]) => {
                change.mode = Some(mode.parse().map_err(|why| Error::failed(why, "Try again."))?)
            }
            ("/model", [provider @ .., model]) if provider.len() < 2 => {
                change.provider = provider.first().map(|it| it.to_string());
                change.model = Some(model.to_string());
            }
            ("/memory", _) => return super::memory::in_chat(self.setup, rest, context),
            ("/progress" | "/stream", [] | ["on" | "off"]) => return self.switch(command, rest),
            ("/compact", []) => {
                let (before, after) = self.current()?.compact()?;
                ui.info(format!(
                    "The conversation was about {before} tokens, and is now about {after}."
                ));
                return Ok(Exit::Done);
            }
            ("/help", _) => {
                ui.table(COMMANDS.iter().map(|(usage, job)| cells(&[usage, job])));
                return Ok(Exit::Done);
            }
            _ => {
                let usages = || COMMANDS.iter().map(|(usage, _)| *usage);
                let near = did_you_mean(command, usages().map(command_of));
                let usage = usages().find(|usage| Some(command_of(usage)) == near);
                let help = usage.map(|usage| format!("Type `{usage}`."));
                let help = help.unwrap_or("/help lists the commands.".to_owned());
                return Err(Error::failed(format!("`{line}` is not a command"), help));
            }
        }
        let options = change.or(&self.options);
        ui.info(teamai_agent::describe(self.setup, &options)?);
        self.options = options;
        self.run.as_mut().map_or(Ok(()), |run| run.adjust(&change)).map(|()| Exit::Done)
    }

    fn current(&mut self) -> Result<&mut Run<'a>> {
        let help = "Type a prompt, or `/resume RUN`.";
        self.run.as_mut().ok_or_else(|| Error::failed("this chat has no run yet", help))
    }

    fn go_on(&mut self) -> Outcome {
        let ending = self.current()?.drive();
        self.screen.conclude(&ending, true)
    }

    fn take_up(&mut self, id: &str) -> Outcome {
        let stored = AgentRuns::of(self.context.machine).open(id)?;
        if self.run.as_ref().is_none_or(|run| run.stored().id() != stored.id()) {
            if stored.root() != self.setup.root() || stored.parent().is_some() {
                let help = format!("Use `teamai runs resume {}`.", stored.parent().unwrap_or(id));
                return Err(Error::failed(
                    format!("run {id} is a subagent's, or belongs to another folder"),
                    help,
                ));
            }
            let mut run = Run::resume(self.setup, stored, self.screen, interrupt())?;
            run.adjust(&self.options)?;
            self.run.replace(run).into_iter().for_each(|old| old.close("other"));
        }
        self.go_on()
    }

    fn approve(&mut self, words: &[&str]) -> Outcome {
        let stored = self.current()?.stored().clone();
        let given = words.iter().find(|word| **word != "--deny").map(|word| (*word).to_owned());
        let token = given.or_else(|| Some(stored.pending().pop()?.token));
        let token =
            token.ok_or_else(|| Error::failed("no call waits for approval", "Type a prompt."))?;
        runs::approve(&stored, &token, !words.contains(&"--deny"), self.context)?;
        self.go_on()
    }

    fn switch(&self, command: &str, word: &str) -> Outcome {
        let Screen { progress, stream, .. } = self.screen;
        let (name, switch) =
            if command == "/stream" { ("Streaming", stream) } else { ("Progress", progress) };
        let is_on = if word.is_empty() { !switch.load(Relaxed) } else { word == "on" };
        switch.store(is_on, Relaxed);
        self.context.ui.info(format!("{name} is {}.", if is_on { "on" } else { "off" }));
        Ok(Exit::Done)
    }
}
