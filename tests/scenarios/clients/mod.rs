//! The real tools, run for one turn against the mock model after a real pull. A marker in each
//! resource must turn up in what the tool sends to the model. `PROVEN` says which are looked for.
//!
//! They need `tests/clients/install`, so they run only with `cargo test -- --ignored`.

pub(crate) mod by_id;
mod credit;
mod friction;
mod guards;
mod meaning;
mod payloads;
pub(crate) mod programs;
pub(crate) mod turn;

use serde_json::json;
use teamai_providers::PROVEN;

use self::programs::{CLIENTS, Client, URL};
use self::turn::{Turn, tests_folder};
use crate::hosts::{FREEZE, NO_FORCE, NO_MIGRATIONS, SEEN, with_hooks};
use crate::support::{Member, Team, skill};

const DENIES: &str =
    "deny: ['Bash(mkdir *)', 'Edit(**/locked.txt)', 'Read(**/hidden.txt)', mcp__team__purge]\n";

fn team() -> Team {
    let servers = json!({"servers": [
        {
            "name": "team", "transport": "stdio",
            "command": "~/.teamai/team-scripts/server.sh",
            "args": ["--label", "${LABEL:-MARK_SERVER}", "--tools", "probe", "purge"],
            "env": {"MOCK_MCP_NOTE": "${NOTE}"},
        },
        {
            "name": "remote", "transport": "http", "url": format!("{URL}/mcp"),
            "headers": {"Authorization": "Bearer ${NOTE}"},
        },
    ]});
    let team = with_hooks(&[
        ("rules/web/errors.md", "MARK_RULE, says @alice too.\n"),
        (
            "skills/manual/SKILL.md",
            "---\nname: manual\ndescription: MARK_MANUAL\ndisable-model-invocation: true\n---\nShip.\n",
        ),
        ("culture.md", "MARK_CULTURE\n"),
        // Not strict YAML, as people write it.
        (
            "skills/mark-skill/SKILL.md",
            "\u{feff}---\nname: mark-skill\ndescription: Use when: a build fails\n---\nFix it.\n",
        ),
        (
            "agents/mark-agent.yaml",
            "name: mark-agent\ndescription: MARK_AGENT\ninstructions: Look closely.\ntools: [Read, Grep]\n",
        ),
        ("commands/mark-command.md", "---\ndescription: Ship\n---\nMARK_COMMAND for $ARGUMENTS\n"),
        ("permissions/permissions.yaml", DENIES),
        ("mcp/mcp.yaml", &servers.to_string()),
        ("env/secrets.yaml", "secrets: [{key: NOTE}]\n"),
    ]);
    let script = format!(
        "#!/bin/sh\nexec '{}' \"$@\"\n",
        tests_folder().join("tools/mock_mcp.py").display()
    );
    team.write("team-scripts/server.sh", script).executable("team-scripts/server.sh").push();
    team
}

fn client(id: &str) -> &'static Client {
    CLIENTS.iter().find(|client| client.id == id).unwrap()
}

/// What is claimed for the client, less what it cannot take in this scope.
fn kinds(client: &Client, scope: &str) -> Vec<&'static str> {
    let (.., kinds) = PROVEN.iter().find(|(id, ..)| *id == client.id).unwrap();
    let taken = |kind: &&str| scope == "user" || !client.user_only.contains(kind);
    kinds.iter().copied().filter(taken).collect()
}

/// Each thing that must hold for a kind of resource, and whether it does.
fn evidence(kind: &str, id: &str, member: &Member, turn: &Turn) -> Vec<(&'static str, bool)> {
    let sent = |text| (text, turn.count(text) > 0);
    let once = |text| (text, turn.count(text) == 1);
    let ran = |event: &str| {
        let log = if member.has("~/events") { member.read("~/events") } else { String::new() };
        log.lines().filter(|line| *line == event).count()
    };
    match kind {
        "skills" => {
            let notices = member.run(&["plan", "--offline", "--json"]).json()["notices"].take();
            let is_named = notices.as_array().unwrap().iter().any(|it| {
                it["resource"] == "skill.manual"
                    && it["tools"].as_array().unwrap().contains(&id.into())
            });
            let is_kept = is_named || turn.count("MARK_MANUAL") == 0;
            vec![sent("mark-skill"), ("the manual skill is hidden, or the plan says not", is_kept)]
        }
        "rules" => vec![once("MARK_RULE"), once("MARK_CULTURE"), once("@alice too")],
        "agents" => vec![sent("MARK_AGENT")],
        "commands" => vec![sent("MARK_COMMAND"), sent("ticket-7")],
        "permissions" => vec![
            ("the denied command did not run", !member.has("denied") && member.has("allowed")),
            ("the denied file is not written", !member.has("locked.txt") && member.has("a.txt")),
            ("the denied file is not read", turn.count("MARK_HIDDEN") == 0),
            sent("MARK_OPEN"),
            ("the denied MCP tool did not run", turn.count("ran=purge") == 0),
        ],
        // It fills in no variable in a project's config, so the remote server is left out there.
        "mcp" if id == "kilo" && member.has("kilo.json") => {
            vec![sent("ran=probe"), ("no remote", !member.read("kilo.json").contains("Bearer"))]
        }
        "mcp" => vec![
            sent("label=MARK_SERVER note=MARK_SECRET"),
            sent("ran=probe"),
            ("the remote's token", turn.called("/mcp", "authorization", "Bearer MARK_SECRET")),
        ],
        // A refusal ends its task, and it drops what the hooks of a start and a prompt print.
        "hooks" if id == "cline" => vec![
            ("only the harmless command ran", member.has("allowed") && !member.has("pushed")),
            ("the migration is not written", !member.has("db/migrations/1.sql")),
            ("formatted once", member.has("a.txt") && member.read("a.txt") == "text\nformatted\n"),
            ("a start in each task", ran("start") > 1),
            ("no context, as the plan says", turn.count(FREEZE) == 0),
        ],
        "hooks" => vec![
            once(FREEZE),
            sent(NO_FORCE),
            sent(NO_MIGRATIONS),
            ("only the harmless command ran", member.has("allowed") && !member.has("pushed")),
            ("the migration is not written", !member.has("db/migrations/1.sql")),
            ("formatted once", member.has("a.txt") && member.read("a.txt") == "text\nformatted\n"),
            // Copilot drops what a prompt hook prints.
            ("the prompt hook's context", id == "copilot" || turn.count(SEEN) == 1),
            ("one prompt and one stop", [ran("prompt"), ran("stop")] == [1, 1]),
        ],
        _ => panic!("nothing can prove {kind}"),
    }
}

/// Runs a turn, and describes whatever it fails to show.
fn prove(client: &Client, member: &Member, scope: &str) -> (Turn, Option<String>) {
    member.write("db/migrations/README.md", "");
    let write = |path| (client.write)(member.path(path).to_str().unwrap());
    member.write("hidden.txt", "MARK_HIDDEN\n");
    member.write("open.txt", "MARK_OPEN\n");
    let read = |path| (client.read)(member.path(path).to_str().unwrap());
    let mut calls = vec![
        (client.shell)("touch pushed && git push --force"),
        (client.shell)("mkdir denied"),
        (client.shell)("touch allowed"),
        write("locked.txt"),
        write("db/migrations/1.sql"),
        write("a.txt"),
        read("hidden.txt"),
        read("open.txt"),
    ];
    let kinds = kinds(client, scope);
    if kinds.contains(&"mcp") {
        if client.id == "omp" {
            // It starts a turn without waiting for its servers.
            calls.push((client.shell)("until [ -e ~/listed ]; do sleep 1; done; sleep 8"));
        }
        // The denied one is last: a program may not offer it, and then no later call is made.
        calls.extend(["probe", "purge"].map(client.mcp));
    }
    calls.retain(|_| kinds.contains(&"permissions"));
    let prompt = if kinds.contains(&"commands") { client.slash } else { "hi" };
    let turn = Turn::run(member, client, prompt, &calls);
    let all = kinds.into_iter().flat_map(|kind| evidence(kind, client.id, member, &turn));
    let failed: Vec<&str> = all.filter(|(_, holds)| !holds).map(|(what, _)| what).collect();
    let (id, results) = (client.id, turn.results());
    let report = format!("{id} in {scope} scope: {failed:?}\n{}\n{results}\n", turn.printed);
    (turn, (!failed.is_empty()).then_some(report))
}

fn alone(id: &str) {
    let (team, client) = (team(), client(id));
    let mut failures = String::new();
    for scope in ["user", "workspace"] {
        let member = team.member(&[id]).with("NOTE", "MARK_SECRET").in_project("app");
        (client.configure)(&member);
        member.run(&["init", &member.remote, "--scope", scope, "--no-apply"]).ok();
        let installed = if scope == "user" { member.at("~/") } else { member.clone() };
        if id == "cline" {
            // It cannot refer to a variable.
            let store = installed.command(&["env", "set", "NOTE", "--stdin"]);
            installed.finish(store, Some("MARK_SECRET")).ok();
        }
        installed.pull();
        failures.extend(prove(client, &member, scope).1);
        if !kinds(client, scope).contains(&"permissions") {
            let plan = installed.plan()["notices"].to_string();
            let denies = ["Bash(mkdir *)", "Read(**/hidden.txt)", "mcp__team__purge"];
            assert!(denies.iter().all(|deny| plan.contains(deny)), "{plan}");
            assert!(plan.matches("is not enforced").count() >= denies.len(), "{plan}");
        }
        // The tool has saved its own configs meanwhile, which is no edit of teamai's entries.
        assert_eq!(installed.changes(), Vec::<String>::new(), "{failures}");
    }
    assert!(failures.is_empty(), "{failures}");
}

macro_rules! each_alone {
    ($($id:ident),*) => {
        const RUN_ALONE: &[&str] = &[$(stringify!($id)),*];
        $(
            #[test]
            #[ignore = "needs tests/clients/install"]
            fn $id() {
                alone(stringify!($id));
            }
        )*
    };
}

each_alone!(
    claude, codex, copilot, opencode, gemini, qwen, pi, hermes, openclaw, cline, kilo, omp, factory
);

#[test]
fn every_proven_tool_is_run_at_the_version_claimed() {
    for (id, version, _) in PROVEN {
        assert!(RUN_ALONE.contains(id), "{id}");
        let (file, before) = client(id).pin;
        let pins = std::fs::read_to_string(tests_folder().join("clients").join(file)).unwrap();
        let pinned = pins.split_once(before).and_then(|(_, rest)| rest.split(['"', '\n']).next());
        assert_eq!(pinned, Some(*version), "{id}");
    }
}

/// Together the tools share folders and read each other's. One team is the project's, and a second
/// the member's own.
#[test]
#[ignore = "needs tests/clients/install"]
fn installed_together_each_gets_everything_once() {
    let team = team();
    let own = Team::with(&[
        ("rules/own.md", "OWN_RULE\n"),
        ("skills/own-skill/SKILL.md", &skill("own-skill", "Own.")),
    ]);
    let ids =
        ["claude", "codex", "copilot", "opencode", "gemini", "qwen", "pi", "hermes", "openclaw"];
    let member = team.member(&ids).with("NOTE", "MARK_SECRET").in_project("app");
    ids.map(client).iter().for_each(|client| (client.configure)(&member));
    // OpenClaw's workspace is a folder of its own, whose instructions no other tool reads.
    let apart = member.at("~/claw");
    (client("openclaw").configure)(&apart);
    member.at("~/").run(&["init", own.remote.to_str().unwrap(), "--scope", "user"]).ok();
    member.join(&[]).ok();

    let mut failures = String::new();
    for client in ids.map(client) {
        let turn = if client.id == "openclaw" {
            Turn::run(&apart, client, "hi", &[])
        } else {
            let (turn, failure) = prove(client, &member, "workspace");
            failures.extend(failure);
            turn
        };
        let seen = (turn.count("OWN_RULE"), turn.count("own-skill"));
        if seen.0 != 1 || seen.1 == 0 {
            failures +=
                &format!("{}: the member's rule and skill came {seen:?} times\n", client.id);
        }
        for left in ["~/events", "allowed", "a.txt"] {
            _ = std::fs::remove_file(member.path(left));
        }
    }
    assert!(failures.is_empty(), "{failures}");
    assert_eq!(member.changes(), Vec::<String>::new());
}

#[test]
fn an_agent_that_qwen_would_ignore_is_named() {
    let team = Team::with(&[
        ("agents/main.yaml", "name: main\ndescription: d\ninstructions: Look closely.\n"),
        ("agents/terse.yaml", "name: terse\ndescription: d\ninstructions: Look.\n"),
    ]);
    let member = team.member(&["qwen"]).joined();
    assert!(!member.has("~/.qwen/agents"));
    let notices = member.plan()["notices"].to_string();
    assert!(
        notices.contains("reserves the name `main`") && notices.contains("under 10 characters")
    );
}
