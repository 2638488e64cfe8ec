//! Starts an MCP server with its secrets, so that no tool's config has to hold them.
//!
//! `mcp-launch [--team ID] [--needs VAR]... [--env KEY=TEMPLATE]... -- COMMAND ARGS...`

use std::io;
use std::process::Command;

use teamai_base::{Error, Machine};
use teamai_core::{Install, Values};

const USAGE: &str =
    "expected [--team ID] [--needs VAR]... [--env KEY=TEMPLATE]... -- COMMAND ARGS...";

/// Runs `teamai mcp-launch` with the arguments after that word, and returns the exit code.
///
/// On Unix the server replaces this process, so only a failure returns. Its message never holds a
/// secret's value.
pub fn launch(machine: &Machine, arguments: &[String]) -> u8 {
    let (code, why) = match prepare(machine, arguments) {
        Ok((mut command, name)) => match start(&mut command) {
            Ok(code) => return code,
            Err(error) => (127, format!("cannot start `{name}`: {error}")),
        },
        Err(why) => (1, why),
    };
    crate::complain(&format!("mcp-launch: {why}"));
    code
}

/// The server's command, and its program as the config spells it.
fn prepare<'a>(machine: &Machine, arguments: &'a [String]) -> Result<(Command, &'a str), String> {
    let (mut team, mut needs, mut env, mut rest) = (None, Vec::new(), Vec::new(), arguments);
    let (program, args) = loop {
        match rest {
            [flag, id, ..] if flag == "--team" => team = Some(id),
            [flag, name, ..] if flag == "--needs" => needs.push(name.as_str()),
            [flag, pair, ..] if flag == "--env" => env.push(pair.split_once('=').ok_or(USAGE)?),
            [flag, program, args @ ..] if flag == "--" => break (program, args),
            _ => return Err(USAGE.to_owned()),
        }
        rest = &rest[2..];
    };
    let values = match team {
        Some(id) => Values::of_id(machine, id).map(Some),
        None => match Install::find(machine) {
            Err(Error::NotJoined) => Ok(None),
            found => found.and_then(|install| Values::of(machine, &install.remote)).map(Some),
        },
    };
    let values = values.map_err(|error| error.to_string())?;
    let (mut secrets, mut missing) = (Vec::new(), Vec::new());
    for name in needs {
        match secret(machine, values.as_ref(), name) {
            Some(value) => secrets.push((format!("{{{{{name}}}}}"), value)),
            None => missing.push(name),
        }
    }
    if !missing.is_empty() {
        let names = missing.join(", ");
        return Err(format!(
            "`{program}` needs a value for {names}. Store each with `teamai env set NAME`."
        ));
    }
    tracing::debug!(program, "start an MCP server");
    let fill = |text: &str| fill(&teamai_schemas::in_home(text, &machine.home), &secrets);
    let mut command = Command::new(fill(program));
    command.args(args.iter().map(|arg| fill(arg))).env_clear().envs(&machine.variables);
    command.envs(env.into_iter().map(|(key, template)| (key, fill(template))));
    Ok((command, program))
}

/// The one place where a secret's value comes from.
fn secret(machine: &Machine, values: Option<&Values>, name: &str) -> Option<String> {
    // A tool passes on its own reference when it has no value for it.
    let references = [format!("${{{name}}}"), format!("${{env:{name}}}")];
    let own = || machine.variable(name).map(str::to_owned);
    values
        .map_or_else(own, |values| values.secret(name))
        .filter(|value| !references.contains(value))
}

/// One pass, so a value that looks like a placeholder stays as it is.
fn fill(mut template: &str, secrets: &[(String, String)]) -> String {
    let mut text = String::new();
    while let Some(at) = template.find("{{") {
        text.push_str(&template[..at]);
        template = &template[at..];
        let found = secrets.iter().find(|(placeholder, _)| template.starts_with(placeholder));
        let (length, value) = found.map_or((1, "{"), |(mark, value)| (mark.len(), value));
        text.push_str(value);
        template = &template[length..];
    }
    text + template
}

/// Runs a command in this process's place, so that signals and the exit code are its own.
#[cfg(unix)]
pub fn start(command: &mut Command) -> io::Result<u8> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Windows cannot replace a process, and does not find `npx.cmd` under the name `npx`.
#[cfg(not(unix))]
pub fn start(command: &mut Command) -> io::Result<u8> {
    let status = command.status().or_else(|error| {
        let mut script = command.get_program().to_owned();
        script.push(".cmd");
        let env = command.get_envs().filter_map(|(key, value)| Some((key, value?)));
        Command::new(script).args(command.get_args()).envs(env).status().map_err(|_| error)
    });
    status.map(crate::output::code_of)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::testing::{Home, words};

    #[test]
    fn fills_env_command_and_arguments_in_one_pass() {
        let home = Home::new().with("A", "{{B}} $x").with("B", "b").with("SH", "sh");
        let mut arguments = words("--needs A --needs B --needs SH --env KEY=a={{A}} -- {{SH}} -c");
        arguments.push(r#"printf '%s|' "$KEY" "$@""#.to_owned());
        arguments.extend(words("name {{{B}}} {{HOME}} -- --needs"));
        let output = prepare(&home.machine, &arguments).unwrap().0.output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "a={{B}} $x|{b}|{{HOME}}|--|--needs|");
    }

    #[test]
    fn names_each_variable_without_a_value() {
        let home =
            Home::new().with("A", "hunter2").with("B", "").with("C", "${C}").with("D", "${env:D}");
        let line = "--needs A --needs B --needs C --needs D --needs E -- server {{A}}";
        let message =
            "`server` needs a value for B, C, D, E. Store each with `teamai env set NAME`.";
        assert_eq!(prepare(&home.machine, &words(line)).unwrap_err(), message);
        assert_eq!(launch(&home.machine, &words(line)), 1);
    }

    #[test]
    fn a_command_that_cannot_start_is_named_without_its_secret() {
        let home = Home::new().with("A", "hunter2");
        let arguments = words("--needs A -- /missing/{{A}}");
        let (mut command, name) = prepare(&home.machine, &arguments).unwrap();
        assert_eq!(name, "/missing/{{A}}");
        assert!(!command.spawn().unwrap_err().to_string().contains("hunter2"));
    }

    #[test]
    fn refuses_other_arguments() {
        for line in ["", "--", "--needs", "--env KEY -- server", "server", "--needs A server"] {
            assert_eq!(prepare(&Home::new().machine, &words(line)).unwrap_err(), USAGE, "{line}");
        }
    }
}
