//! Each reader, on lines that the real program printed, replayed by a script in its place.

use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;

use serde_json::{Value, json};
use teamai_agent::{CallApproval, Category, Spent, Status};
use teamai_base::process;

use super::*;

const SECRET: &str = "hunter2-hunter2";

const CLAUDE: &str = r#"{"type":"system","subtype":"init","session_id":"s-1","model":"m"}
not JSON
{"type":"assistant","message":{"id":"a","usage":{"input_tokens":5,"cache_read_input_tokens":5,"output_tokens":1},"content":[{"type":"text","text":"Looking."}]},"parent_tool_use_id":null}
{"type":"assistant","message":{"id":"a","usage":{"input_tokens":5,"cache_read_input_tokens":5,"output_tokens":1},"content":[{"type":"tool_use","id":"c1","name":"Bash"}]},"parent_tool_use_id":null}
{"type":"user","message":{"content":[{"type":"tool_result","is_error":true,"tool_use_id":"c1"}]}}
{"type":"assistant","message":{"id":"b","usage":{"input_tokens":10,"output_tokens":1},"content":[{"type":"text","text":"It is hunter2-hunter2."}]},"parent_tool_use_id":null}
{"type":"result","subtype":"success","is_error":false,"result":"It is hunter2-hunter2.","total_cost_usd":0.25,"usage":{"input_tokens":15,"cache_read_input_tokens":5,"output_tokens":4}}
"#;

const CODEX: &str = r#"{"type":"thread.started","thread_id":"s-1"}
{"type":"item.completed","item":{"id":"item_0","type":"error","message":"Model metadata not found."}}
{"type":"turn.started"}
{"type":"item.completed","item":{"id":"item_1","type":"agent_message","text":"Looking."}}
{"type":"item.started","item":{"id":"c1","type":"command_execution","status":"in_progress"}}
{"type":"item.completed","item":{"id":"c1","type":"command_execution","status":"failed"}}
{"type":"item.completed","item":{"id":"item_2","type":"agent_message","text":"It is hunter2-hunter2."}}
{"type":"turn.completed","usage":{"input_tokens":20,"cached_input_tokens":5,"output_tokens":4}}
"#;

const OPENCODE: &str = r#"{"type":"step_start","sessionID":"s-1","part":{}}
{"type":"text","sessionID":"s-1","part":{"text":"Looking."}}
{"type":"tool_use","sessionID":"s-1","part":{"tool":"bash","callID":"c1","state":{"status":"error"}}}
{"type":"step_finish","sessionID":"s-1","part":{"reason":"tool-calls","tokens":{"input":5,"output":1,"reasoning":1,"cache":{"write":0,"read":5}},"cost":0.125}}
{"type":"step_start","sessionID":"s-1","part":{}}
{"type":"text","sessionID":"s-1","part":{"text":"It is hunter2-hunter2."}}
{"type":"step_finish","sessionID":"s-1","part":{"reason":"stop","tokens":{"input":10,"output":2},"cost":0.125}}
"#;

const ALL: [(Engine, &str); 3] =
    [(Engine::Claude, CLAUDE), (Engine::Codex, CODEX), (Engine::OpenCode, OPENCODE)];

#[derive(Default)]
struct Seen(Mutex<Vec<Value>>);

impl Watcher for Seen {
    fn event(&self, event: &Value) {
        self.0.lock().unwrap().push(event.clone());
    }

    fn warn(&self, _: &str) {}

    fn ask(&self, _: &CallApproval) -> Option<bool> {
        None
    }
}

struct Fixture {
    home: tempfile::TempDir,
    setup: Setup,
}

impl Fixture {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = format!("{}:/usr/bin:/bin", home.path().display());
        let variables = [("PATH".to_owned(), path), ("MY_TOKEN".to_owned(), SECRET.to_owned())];
        let folder = home.path().to_owned();
        let machine = Machine { home: folder.clone(), cwd: folder, variables: variables.into() };
        Self { setup: Setup::load(&machine, None).unwrap(), home }
    }

    /// The program prints `lines`, and then runs `last`.
    fn run(
        &self,
        engine: Engine,
        lines: &str,
        last: &str,
        change: impl FnOnce(&mut Job<'_>),
    ) -> (Ending, Vec<Value>) {
        // Written by another process: one of ours that forks meanwhile would keep the file busy.
        let program = self.home.path().join(engine.id());
        let script =
            format!("#!/bin/sh\necho \"$@\" > arguments\ncat <<'END'\n{lines}\nEND\n{last}\n");
        let mut write = std::process::Command::new("sh");
        write.args(["-c", "cat > \"$0\""]).arg(&program);
        process::run(write, script.as_bytes(), &Cancel::default()).unwrap();
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
        let mut job = Job {
            engine,
            setup: &self.setup,
            prompt: "Find it",
            options: Options::default(),
            session: Session::New,
            servers: None,
            variables: BTreeMap::new(),
            started: &|_| {},
        };
        change(&mut job);
        let seen = Seen::default();
        (work(job, &seen, &Cancel::default()).unwrap(), seen.0.into_inner().unwrap())
    }
}

#[test]
fn every_tool_gives_the_same_lines_and_the_same_report() {
    for (engine, lines) in ALL {
        let (report, events) = Fixture::new().run(engine, lines, "", |_| {});
        let kinds: Vec<&str> = events.iter().map(|it| it["type"].as_str().unwrap()).collect();
        let wanted = "run_started iteration_started text_delta tool_call_started tool_call_failed \
            iteration_started text_delta run_completed";
        assert_eq!(kinds.join(" "), wanted, "{engine:?}");
        let call = json!({"type": "tool_call_started", "run_id": "s-1", "seq": 4, "tool_name": "Bash", "call_id": "c1"});
        assert_eq!(events[3], call);
        assert!(!json!(events).to_string().contains(SECRET));
        assert_eq!(report.answer.as_deref(), Some("It is [REDACTED:teamai]."));
        let Spent { iterations, tool_calls, input_tokens, output_tokens, cost_cents, .. } =
            report.spent;
        assert_eq!([iterations, tool_calls, input_tokens, output_tokens], [2, 1, 20, 4]);
        assert_eq!(cost_cents, (engine != Engine::Codex).then_some(25.0));
    }
}

#[test]
fn a_later_prompt_does_not_pay_for_an_earlier_one() {
    let fixture = Fixture::new();
    let again = |engine, lines: &str, later: String| {
        fixture.run(engine, lines, "", |_| {});
        fixture.run(engine, &later, "", |job| job.session = Session::Continue("s-1")).0.spent
    };
    assert_eq!(
        again(Engine::Claude, CLAUDE, CLAUDE.replace("0.25", "0.375")).cost_cents,
        Some(12.5)
    );
    assert_eq!(again(Engine::Codex, CODEX, CODEX.replace(":20,", ":50,")).input_tokens, 30);
}

#[test]
fn a_tool_that_passes_a_limit_is_stopped() {
    for (engine, lines) in ALL {
        let unfinished = lines.trim_end().rsplit_once('\n').unwrap().0;
        type Limit = fn(&mut Job<'_>);
        let limits: [(Limit, &str); 3] = [
            (|job| job.options.budget.max_iterations = Some(1), "--max-iterations 1"),
            (|job| job.options.budget.max_tool_calls = Some(0), "--max-tool-calls 0"),
            (|job| job.options.budget.timeout = Some(1), "--timeout 1"),
        ];
        for (limit, flag) in limits {
            let (report, events) = Fixture::new().run(engine, unfinished, "exec sleep 600", limit);
            assert_eq!(report.status, Status::BudgetExceeded, "{engine:?} {flag}");
            assert!(report.failure.unwrap().message.ends_with(flag));
            assert_eq!(events.last().unwrap()["type"], "run_paused");
        }
    }
}

#[test]
fn a_budget_of_nothing_starts_nothing() {
    let fixture = Fixture::new();
    let limit = |job: &mut Job<'_>| job.options.budget.max_iterations = Some(0);
    assert_eq!(fixture.run(Engine::Codex, CODEX, "", limit).0.status, Status::BudgetExceeded);
    assert!(!fixture.home.path().join("arguments").exists());
}

#[test]
fn each_failure_has_its_cause_and_its_category() {
    let stopped = OPENCODE.lines().take(4).collect::<Vec<_>>().join("\n");
    for (engine, lines, last, category, message) in [
        (
            Engine::Claude,
            r#"{"type":"result","subtype":"success","is_error":true,"result":"Not logged in · Please run /login"}"#,
            "exit 1",
            Category::Permission,
            "Claude Code failed: Not logged in · Please run /login",
        ),
        (
            Engine::Codex,
            r#"{"type":"turn.failed","error":{"message":"unexpected status 503 for hunter2-hunter2"}}"#,
            "exit 1",
            Category::Transient,
            "Codex failed: unexpected status 503 for [REDACTED:teamai]",
        ),
        (
            Engine::OpenCode,
            &stopped,
            "",
            Category::Permission,
            "OpenCode failed: a call needed approval, and no one can be asked",
        ),
        (
            Engine::OpenCode,
            "",
            r"printf 'noise\n\033[91mError: \033[0mSession not found\n' >&2; exit 1",
            Category::System,
            "OpenCode failed with exit code 1: Error: Session not found",
        ),
        (
            Engine::Claude,
            r#"{"type":"resu"#,
            "",
            Category::System,
            "Claude Code ended without an answer",
        ),
        (Engine::Codex, "[1]", "kill -9 $$", Category::Transient, "Codex was killed: [1]"),
        (Engine::Codex, CODEX, "exit 3", Category::System, "Codex failed with exit code 3"),
    ] {
        let (report, _) = Fixture::new().run(engine, lines, last, |_| {});
        let failure = report.failure.unwrap();
        assert_eq!(
            (report.status, failure.category, &*failure.message),
            (Status::Failed, category, message)
        );
    }
}

#[test]
fn a_session_id_that_could_be_a_flag_or_a_path_is_not_taken() {
    let fixture = Fixture::new();
    let lines = CODEX.replace("s-1", "../x");
    let (report, _) =
        fixture.run(Engine::Codex, &lines, "", |job| job.session = Session::Resume("--last"));
    assert_eq!((report.status, &*report.run_id), (Status::Completed, ""));
    assert!(
        !std::fs::read_to_string(fixture.home.path().join("arguments")).unwrap().contains("--last")
    );
}

#[test]
fn full_access_is_never_taken_from_the_members_settings() {
    let mut fixture = Fixture::new();
    std::fs::create_dir(fixture.home.path().join(".teamai")).unwrap();
    let settings = "permission_mode: danger-full-access\nmodel: of-the-built-in-agent\n";
    std::fs::write(fixture.home.path().join(".teamai/agent.yaml"), settings).unwrap();
    fixture.setup = Setup::load(fixture.setup.machine(), None).unwrap();
    let (_, events) = fixture.run(Engine::Codex, CODEX, "", |_| {});
    assert_eq!((&events[0]["mode"], &events[0]["model"]), (&json!("allow"), &Value::Null));
}
