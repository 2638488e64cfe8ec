//! The same hooks in every tool that has any. Each is called through the entry that a pull
//! installed, with the payload that the tool sends, and its reply is read as the tool reads it.

mod dialects;

use serde_json::{Value, json};
use teamai_providers::{PROVIDERS, provider};

use self::dialects::{Call, DIALECTS, Dialect, Moment, PLUGINS, Tools};
use crate::support::{Member, Output, Team};

pub(crate) const NO_FORCE: &str = "No force pushes";
pub(crate) const NO_MIGRATIONS: &str = "Migrations are generated";
pub(crate) const FREEZE: &str = "Main is frozen.";
pub(crate) const SEEN: &str = "Prompt seen.";

/// A team with these files, the four hooks that must work everywhere, and two more. The hooks that
/// nothing else would show add a line to `~/events`.
pub(crate) fn with_hooks(files: &[(&str, &str)]) -> Team {
    let hook = |id: &str, event: &str, matcher: &str, command: String| json!({"id": id, "description": id, "event": event, "matcher": matcher, "command": command});
    let refuse = |pattern, why| format!("if grep -q '{pattern}'; then echo {why} >&2; exit 2; fi");
    let file = r#"sed -n 's/.*"file_path":"\([^"]*\)".*/\1/p'"#;
    let hooks = [
        hook("force", "PreToolUse", "Bash", refuse(r#""command":"[^"]*push --force"#, NO_FORCE)),
        hook("migrations", "PreToolUse", "Edit|Write", {
            refuse(r#""file_path":"/[^"]*/db/migrations/"#, NO_MIGRATIONS)
        }),
        hook("freeze", "SessionStart", "startup", format!("echo start >> ~/events; echo {FREEZE}")),
        hook("format", "PostToolUse", "Edit|Write", {
            format!(r#"file=$({file}); [ ! -f "$file" ] || echo formatted >> "$file""#)
        }),
        hook("prompt", "UserPromptSubmit", "*", {
            format!(r#"grep -q '"prompt":"' && echo prompt >> ~/events && echo {SEEN}"#)
        }),
        hook("stop", "Stop", "*", "echo stop >> ~/events".to_owned()),
    ];
    // A pull in the background would get in the way.
    let hooks = json!({"hooks": hooks, "builtin": {"disabled": ["Hook dispatch session-start"]}});
    let hooks = hooks.to_string();
    Team::with(&[files, &[("hooks/hooks.yaml", &hooks)]].concat())
}

fn in_home(id: &str, file: &str) -> String {
    format!("~/{}/{file}", provider(id).unwrap().usual_home())
}

/// The shell command that the tool would run. `None` if it has no such event.
fn entry(member: &Member, dialect: &Dialect, moment: Moment) -> Option<String> {
    let [start, prompt, before, after, stop] = dialect.events;
    let event = match moment {
        Moment::Start => start,
        Moment::Prompt(_) => prompt,
        Moment::Before => before,
        Moment::After => after,
        Moment::Stop => stop,
    };
    let file = in_home(dialect.id, dialect.file);
    if event.is_empty() {
        return None;
    } else if dialect.command.is_empty() {
        return Some(format!("'{}/{event}'", member.path(&file).display()));
    }
    let mut config: Value = serde_yaml::from_str(&member.read(&file)).unwrap();
    // Kiro has one list for all events.
    if let Some(hooks) = config["hooks"].as_array() {
        config = json!({event: hooks.iter().find(|hook| hook["trigger"] == event)});
    }
    // Antigravity groups the entries of tool events only.
    let pointer = dialect.command.replace("{}", event);
    let found = [pointer.clone(), pointer.replace("/0/", "/0/hooks/0/")];
    let command = found.iter().find_map(|pointer| config.pointer(pointer)?.as_str());
    Some(command.unwrap_or_else(|| panic!("no {event} in {file}")).to_owned())
}

/// Runs an entry outside the project, so that only the payload can say where the session is.
fn run(member: &Member, entry: &str, payload: &Value) -> Output {
    let mut command = member.program("sh");
    command.args(["-c", entry]).current_dir(&member.home);
    member.finish(command, Some(&payload.to_string()))
}

type Step = (Moment, Option<Call>);

fn session(member: &Member, tools: Tools) -> Vec<Step> {
    let path = |path| member.path(path).to_str().unwrap().to_owned();
    vec![
        (Moment::Start, None),
        (Moment::Prompt(true), None),
        (Moment::Before, Some((tools.shell)("git push --force"))),
        (Moment::Before, Some((tools.shell)("git push"))),
        (Moment::Before, Some((tools.write)(&path("db/migrations/2.sql")))),
        (Moment::Before, Some((tools.edit)(&path("db/migrations/1.sql")))),
        (Moment::Before, Some((tools.write)(&path("a.txt")))),
        (Moment::After, Some((tools.write)(&path("a.txt")))),
        (Moment::Stop, None),
        (Moment::Prompt(false), None),
    ]
}

/// What each step comes to: the context, the reason for a refusal, or nothing.
fn play(member: &Member, dialect: &Dialect) -> Vec<String> {
    let step = |(moment, call): Step| {
        let payload = (dialect.payload)(moment, call.as_ref(), member);
        let output = run(member, &entry(member, dialect, moment)?, &payload);
        let refusal = (dialect.refusal)(&output);
        assert!(output.code == 0 || refusal.is_some(), "{}: {output}", dialect.id);
        assert!(moment == Moment::Before || refusal.is_none(), "{}: {output}", dialect.id);
        refusal.or_else(|| dialect.context?(&output))
    };
    session(member, dialect.tools).into_iter().map(|one| step(one).unwrap_or_default()).collect()
}

/// The same, through a plugin.
fn play_plugin(member: &Member, &(id, file, tools): &(&str, &str, Tools)) -> Vec<String> {
    let step = |(moment, call): Step| {
        let event = match moment {
            Moment::Start => "start",
            Moment::Prompt(_) => "prompt",
            Moment::Before => "before",
            Moment::After => "after",
            Moment::Stop => "stop",
        };
        let (name, input) = call.unzip();
        json!([event, name, input])
    };
    let steps: Value = session(member, tools).into_iter().map(step).collect();
    // The limit catches a plugin that keeps its tool from exiting.
    let mut command = member.program("timeout");
    command
        .args(["120", "node"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/play_host.mjs"));
    command.arg(id).arg(member.path(&in_home(id, file)));
    serde_json::from_value(member.finish(command, Some(&steps.to_string())).ok().json()).unwrap()
}

fn check(member: &Member, id: &str, takes_context: bool, play: impl Fn() -> Vec<String>) {
    member.write("a.txt", "text\n");
    member.write("~/events", "");
    let said = play();
    let verdicts: Vec<&str> = said[2..9].iter().map(|text| text.trim()).collect();
    assert_eq!(verdicts, [NO_FORCE, "", NO_MIGRATIONS, NO_MIGRATIONS, "", "", ""], "{id}");
    assert_eq!(member.read("a.txt"), "text\nformatted\n", "{id}");

    // These build the system prompt anew for each request, so SessionStart runs again.
    let again = ["opencode", "kilo", "pi", "omp"].contains(&id);
    let events = format!("start\nprompt\nstop\nprompt\n{}", if again { "start\n" } else { "" });
    assert_eq!(member.read("~/events"), events, "{id}");
    let counts = |text: &str| [FREEZE, SEEN].map(|marker| text.matches(marker).count());
    let expected = if takes_context { [[1, 1], [again.into(), 1]] } else { [[0, 0]; 2] };
    assert_eq!([counts(&said[..2].concat()), counts(&said[9])], expected, "{id}");
}

/// A project whose team also has a prompt hook that would block under Claude Code.
fn project(team: &Team, tools: &[&str]) -> Member {
    let mut file: Value =
        serde_json::from_slice(&std::fs::read(team.work.join("hooks/hooks.yaml")).unwrap())
            .unwrap();
    let others: Vec<_> = tools.iter().filter(|id| !id.contains("claude")).collect();
    file["hooks"].as_array_mut().unwrap().push(json!({
        "id": "veto", "description": "d", "event": "UserPromptSubmit", "tools": others,
        "command": "echo No prompts. >&2; exit 2",
    }));
    team.write("hooks/hooks.yaml", file.to_string()).push();
    let member = team.member(tools);
    // Beside Antigravity, the folder alone is no sign of Gemini CLI.
    if tools.contains(&"gemini") {
        member.write("~/.gemini/settings.json", "{}\n");
    }
    member.in_project("shop").joined()
}

#[test]
fn every_tool_with_hooks_is_played() {
    for tool in PROVIDERS.iter().filter(|tool| !tool.events().is_empty()) {
        let mut ids = DIALECTS.iter().map(|one| one.id).chain(PLUGINS.iter().map(|one| one.0));
        assert!(ids.any(|id| id == tool.id()), "{}", tool.id());
    }
}

#[test]
fn the_four_hooks_work_through_every_hook_file() {
    let team = with_hooks(&[]);
    let member = project(&team, &DIALECTS.iter().map(|one| one.id).collect::<Vec<_>>());
    for dialect in DIALECTS {
        check(&member, dialect.id, dialect.context.is_some(), || play(&member, dialect));
    }
    std::fs::remove_file(member.path("~/.teamai/bin/hooks/teamai")).unwrap();
    for dialect in DIALECTS {
        let mut said = play(&member, dialect);
        said.retain(|text| !text.is_empty() && !text.contains("is gone, so team hooks and denies"));
        assert_eq!(said, [""; 0], "{} without teamai", dialect.id);
    }
}

#[test]
#[ignore = "needs Node.js"]
fn the_four_hooks_work_through_every_plugin() {
    let team = with_hooks(&[]);
    let member = project(&team, &PLUGINS.iter().map(|one| one.0).collect::<Vec<_>>());
    for plugin in PLUGINS {
        check(&member, plugin.0, true, || play_plugin(&member, plugin));
    }
    std::fs::remove_file(member.path("~/.teamai/bin/hooks/teamai")).unwrap();
    for plugin in PLUGINS {
        assert_eq!(play_plugin(&member, plugin).concat(), "", "{} without teamai", plugin.0);
    }
}

#[test]
#[ignore = "needs Node.js"]
fn a_plugin_refuses_a_call_whose_dispatcher_was_killed_only_under_denies() {
    // The pull at session start would put the real program back in place of the script.
    let hooks = "hooks:\n- {id: k, description: d, event: PreToolUse, command: 'kill -9 $(cat ~/pid)'}\n\
                 builtin: {disabled: [Hook dispatch session-start]}\n";
    for (rules, refused) in [("deny: [Bash(mkfifo *)]\n", true), ("allow: [Read]\n", false)] {
        let team =
            Team::with(&[("hooks/hooks.yaml", hooks), ("permissions/permissions.yaml", rules)]);
        let member = team.member(&["pi"]).joined();
        let copy = member.path("~/.teamai/bin/hooks/teamai");
        std::fs::rename(&copy, member.path("~/real")).unwrap();
        std::fs::write(&copy, "#!/bin/sh\necho $$ > ~/pid; exec ~/real \"$@\"\n").unwrap();
        member.program("chmod").arg("+x").arg(&copy).status().unwrap();
        let said = play_plugin(&member, PLUGINS.iter().find(|one| one.0 == "pi").unwrap());
        assert_eq!(said.concat().contains("cannot check this call"), refused, "{said:?}");
    }
}
