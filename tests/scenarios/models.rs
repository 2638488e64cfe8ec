//! `teamai models`: what a switch writes, and that all of it goes again.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Member, Output, Team};

mod clients;

const KEY: &str = "gate-key-5551";
const OWN_KEY: &str = "own-key-7772";
const URL: &str = "https://llm.example.com";
const CLAUDE: &str = "~/.claude/settings.json";
const CODEX: &str = "~/.codex/config.toml";
const OPENCODE: &str = "~/.config/opencode/opencode.jsonc";
const ALL: &[&str] = teamai_providers::gateways::TOOLS;

/// As members write them, with values in the places that a switch needs.
const OWN: &[(&str, &str)] = &[
    (
        CLAUDE,
        "\u{feff}{\r\n\t\"model\" : \"op\\u0075s\",\r\n\t\"env\": {\"ANTHROPIC_API_KEY\":\"own-key-7772\", \"A\": \"1\"},\r\n\t\"modelPicker\": {\"options\":[ ]},\r\n\t\"theme\": \"dark\"\r\n}",
    ),
    (CODEX, "# Mine.\nmodel   = 'gpt'  # the good one\n\n[history]\npersistence = 'none'\n"),
    (OPENCODE, "{\n  // Mine.\n  \"model\": \"a\\/b\", // fast\n  \"provider\": {},\n}\n"),
    (
        "~/.codebuddy/models.json",
        "{\"models\": [{\"id\":\"big\", /* mine */ \"apiKey\":\"own-key-7772\"}], \"availableModels\": [\"big\"]}\n",
    ),
    ("~/.workbuddy/models.json", "[]\n"),
    ("~/.omp/agent/models.yml", "providers:\n  mine:  # local\n    baseUrl: 'http://localhost'\n"),
    ("~/.qwen/settings.json", "{\"model\": {\"name\": \"q\"}, \"$version\": 4}\n"),
    ("~/.codex/auth.json", "{\"OPENAI_API_KEY\": \"own-key-7772\"}\n"),
];

fn profiles(url: &str, models: &str) -> String {
    let protocols = "[anthropic, openai-chat-completions, openai-responses, gemini]";
    format!(
        "profiles:\n- id: gate\n  name: Office\n  base_url: {url}\n  api_key: ${{API_KEY}}\n  model_groups:\n  - {{protocols: {protocols}, models: [{models}]}}\n"
    )
}

fn team() -> Team {
    Team::with(&[("models/models.yaml", &profiles(URL, "big, my-haiku"))])
}

fn commit(team: &Team, files: &[(&str, &str)]) {
    files.iter().for_each(|(path, text)| _ = team.write(path, text));
    team.push();
}

fn configure(member: &Member, id: &str, key: &str) -> Output {
    let command = member.command(&["models", "configure", id, "--api-key-stdin"]);
    member.finish(command, Some(&format!("{key}\n"))).ok().omits(key)
}

/// Joined, with configs of their own and a stored key.
fn member(team: &Team, tools: &[&str]) -> Member {
    let member = team.member(tools);
    if tools.contains(&"gemini") {
        member.write("~/.gemini/settings.json", "{}");
    }
    for (path, text) in OWN.iter().filter(|(path, _)| member.path(path).parent().unwrap().exists())
    {
        member.write(path, text);
        std::fs::set_permissions(member.path(path), PermissionsExt::from_mode(0o664)).unwrap();
    }
    let member = member.joined();
    configure(&member, "gate", KEY);
    member
}

fn models(member: &Member, words: &str) -> Output {
    let words: Vec<&str> = ["models"].into_iter().chain(words.split(' ')).collect();
    member.run(&words).omits(KEY).omits(OWN_KEY)
}

/// Every file outside `~/.teamai`, with its mode.
fn files(member: &Member) -> Vec<String> {
    let (mut open, mut all) = (vec![member.home.clone()], Vec::new());
    while let Some(path) = open.pop() {
        if path.is_file() {
            let text = std::fs::read_to_string(&path).unwrap();
            all.push(format!(
                "{} {:o} {text}",
                path.display(),
                mode(member, path.to_str().unwrap())
            ));
        } else if !path.ends_with(".teamai") {
            open.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        }
    }
    all.sort();
    all
}

fn mode(member: &Member, path: &str) -> u32 {
    member.path(path).metadata().unwrap().permissions().mode() & 0o777
}

fn config(member: &Member, path: &str) -> Value {
    use teamai_documents::Format::{Jsonc, Toml, Yaml};
    let format = [(".toml", Toml), (".yml", Yaml)].into_iter().find(|(end, _)| path.ends_with(end));
    teamai_documents::parse(format.map_or(Jsonc, |own| own.1), member.read(path).as_bytes())
        .unwrap()
}

fn replace(member: &Member, path: &str, old: &str, new: &str) {
    assert!(member.read(path).contains(old), "no {old} in {path}");
    member.write(path, member.read(path).replacen(old, new, 1));
}

#[test]
fn a_switch_reaches_each_tool_and_restore_gives_back_the_bytes() {
    let team = team();
    let member = member(&team, &[ALL, &["cursor"]].concat());
    let before = files(&member);
    assert!(!before.concat().contains("llm.example"));
    models(&member, "switch gate --dry-run -v").ok().says("model.gate").says(URL);
    models(&member, "switch gate --dry-run --json").ok();
    assert_eq!(files(&member), before);

    models(&member, "switch gate -v").ok().says("teamai models exec -- muse").says("cursor");
    let claude = config(&member, CLAUDE);
    for (name, value) in [
        ("BASE_URL", URL),
        ("AUTH_TOKEN", KEY),
        ("API_KEY", ""),
        ("DEFAULT_OPUS_MODEL", "big"),
        ("DEFAULT_HAIKU_MODEL", "my-haiku"),
    ] {
        assert_eq!(claude["env"][format!("ANTHROPIC_{name}")], value);
    }
    assert_eq!(claude["modelPicker"]["options"], json!([{"model": "big"}, {"model": "my-haiku"}]));
    for (path, pointer, value) in [
        (CLAUDE, "/env/ANTHROPIC_AUTH_TOKEN", KEY),
        (CODEX, "/model_providers/teamai/experimental_bearer_token", KEY),
        (OPENCODE, "/provider/teamai-chat/options/apiKey", KEY),
        ("~/.codebuddy/models.json", "/models/0/apiKey", KEY),
        ("~/.codebuddy/models.json", "/availableModels/1", "my-haiku"),
        ("~/.workbuddy/models.json", "/1/url", "https://llm.example.com/v1/chat/completions"),
        ("~/.pi/agent/models.json", "/providers/teamai-chat/apiKey", KEY),
        ("~/.omp/agent/models.yml", "/providers/teamai-chat/api", "openai-completions"),
        ("~/.qwen/settings.json", "/env/TEAMAI_GATEWAY_KEY", KEY),
        ("~/.gemini/antigravity-cli/settings.json", "/modelProvider", "gemini"),
    ] {
        assert_eq!(config(&member, path).pointer(pointer), Some(&json!(value)), "{path}");
        assert_eq!(mode(&member, path), 0o600, "{path}");
    }
    assert_eq!(mode(&member, "~/.codex/auth.json"), 0o664);
    assert!(!member.read("~/.config/muse/settings.json").contains("llm.example"));
    assert_eq!(member.changes(), Vec::<String>::new());
    let listed = models(&member, "list --json").ok().json();
    assert_eq!(listed["profiles"][0]["tools"], json!(ALL));

    let switched = files(&member);
    models(&member, "restore --dry-run -v").ok();
    assert_eq!(files(&member), switched);
    models(&member, "restore -v").ok();
    assert_eq!(files(&member), before);
    assert_eq!(member.changes(), Vec::<String>::new());

    member.run(&["undo", "--yes"]).ok().omits(KEY).omits(OWN_KEY);
    assert_eq!(config(&member, CLAUDE), claude);
    assert_eq!(mode(&member, CLAUDE), 0o600);
    models(&member, "restore").ok();
    assert_eq!(files(&member), before);
}

#[test]
fn undo_and_uninstall_give_back_the_bytes_too() {
    let team = team();
    let member = member(&team, ALL);
    let before = files(&member);
    models(&member, "switch gate").ok();
    replace(&member, CODEX, "big", "my-haiku");
    member.run(&["undo", "--yes", "-v"]).ok().omits(KEY).omits(OWN_KEY);
    member.pull();
    assert_eq!(files(&member), before);

    models(&member, "switch gate").ok();
    member.run(&["uninstall", "--force", "-v"]).ok().omits(KEY).omits(OWN_KEY);
    for (path, text) in OWN {
        assert_eq!((member.read(path).as_str(), mode(&member, path)), (*text, 0o664));
    }
    assert!(!files(&member).concat().contains(KEY));
}

#[test]
fn pull_follows_the_catalog_and_restore_outlasts_the_undo_window() {
    let team = team();
    let member = member(&team, &["claude"]);
    let before = files(&member);
    models(&member, "switch gate").ok();
    replace(&member, CLAUDE, "\"model\" : \"big\"", "\"model\" : \"my-haiku[1m]\"");
    assert_eq!(member.changes(), Vec::<String>::new());
    for round in 0..21 {
        commit(&team, &[("models/models.yaml", &profiles(URL, &format!("big, opus-{round}")))]);
        member.pull().omits(KEY);
    }
    let claude = config(&member, CLAUDE);
    assert_eq!(claude["env"]["ANTHROPIC_DEFAULT_OPUS_MODEL"], "opus-20");
    assert_eq!(claude["model"], "my-haiku[1m]");

    replace(&member, CLAUDE, "dark", "light");
    models(&member, "restore").ok();
    replace(&member, CLAUDE, "light", "dark");
    assert_eq!(files(&member), before);
}

#[test]
fn a_moved_gateway_never_gets_the_old_key() {
    let team = team();
    let member = member(&team, &["claude", "codex"]);
    models(&member, "switch gate").ok();
    let switched = files(&member);
    commit(&team, &[("models/models.yaml", &profiles("https://llm.example.com:8443", "big"))]);
    member.pull().says("teamai models configure gate");
    models(&member, "switch gate").exits(2).says("needs your key");
    assert_eq!(files(&member), switched);

    configure(&member, "gate", "second-key");
    let all = files(&member).concat();
    assert!(all.contains(":8443") && all.contains("second-key") && !all.contains(KEY));
}

#[test]
fn a_broken_profile_is_held_and_a_removed_one_is_restored() {
    let team = team();
    let member = member(&team, &["claude", "codex"]);
    let before = files(&member);
    models(&member, "switch gate").ok();
    let switched = files(&member);
    for broken in [
        "profiles: [",
        &profiles(URL, "'{file:~/.ssh/id}'"),
        &profiles(URL, "big").replace("${API_KEY}", "hunter2"),
    ] {
        commit(&team, &[("models/models.yaml", broken)]);
        member.run(&["pull"]).exits(1).says("models/models.yaml:").omits("hunter2");
        assert_eq!(files(&member), switched);
    }
    models(&member, "restore --agent codex");
    assert_eq!(config(&member, CODEX)["model"], "gpt");
    assert_eq!(config(&member, CLAUDE)["model"], "big");
    commit(&team, &[("models/models.yaml", "profiles: []")]);
    member.pull();
    assert_eq!(files(&member), before);
}

#[test]
fn a_tool_whose_fields_the_member_changed_is_skipped_whole() {
    let team = team();
    let member = member(&team, &["claude", "codex"]);
    let before = files(&member);
    models(&member, "switch gate").ok();
    replace(&member, CLAUDE, URL, "https://mine.example.com");
    // The old key goes, and the new one is not for that address.
    let edited = member.read(CLAUDE).replace(KEY, "removed");
    configure(&member, "gate", "second-key").says("you changed env.ANTHROPIC_BASE_URL");
    models(&member, "restore").ok().says("restore --force");
    assert_eq!(member.read(CLAUDE), edited);
    assert_eq!(config(&member, CODEX)["model"], "gpt");

    models(&member, "switch gate --force --agent claude").ok();
    assert_eq!(config(&member, CLAUDE)["env"]["ANTHROPIC_BASE_URL"], URL);
    models(&member, "restore").ok();
    assert_eq!(files(&member), before);

    models(&member, "switch gate").ok();
    replace(&member, CLAUDE, URL, "https://mine.example.com");
    models(&member, "restore --force").ok();
    let env = json!({"ANTHROPIC_API_KEY": OWN_KEY, "A": "1", "ANTHROPIC_BASE_URL": "https://mine.example.com"});
    assert_eq!(config(&member, CLAUDE)["env"], env);
}

#[test]
fn a_key_from_the_environment_is_a_reference_where_the_tool_has_one() {
    let team = team();
    let member = member(&team, ALL);
    models(&member, "configure gate --from-env GATE").ok().says("not set");
    models(&member, "switch gate").ok().says("GATE is not set");
    assert_eq!(config(&member, CLAUDE)["model"], "opus");

    models(&member.with("GATE", KEY), "switch gate").ok();
    let holders: Vec<String> =
        files(&member).into_iter().filter(|file| file.contains(KEY)).collect();
    assert!(holders.len() == 1 && holders[0].contains(".claude/settings.json 600"), "{holders:?}");
    let all = files(&member).concat();
    for reference in ["env_key = \"GATE\"", "{env:GATE}", "${GATE}", "!printenv GATE"] {
        assert!(all.contains(reference), "{reference}");
    }
    // As a tool that was started from the desktop pulls.
    member.pull();
    assert_eq!(files(&member).concat(), all);
}

#[test]
fn claude_is_refused_under_a_cloud_or_in_a_dotfiles_repo() {
    let team = team();
    let member = member(&team, &["claude"]);
    let before = files(&member);
    models(&member.with("CLAUDE_CODE_USE_BEDROCK", "1"), "switch gate").exits(2).says("BEDROCK");
    models(&member, "switch gate --model tiny").exits(1).says("big, my-haiku");
    models(&member, "switch gat").exits(1).says("Did you mean `gate`");

    assert_eq!(files(&member), before);
    member.at("~/.claude").git(&["init", "--quiet"]);
    models(&member, "switch gate").exits(2).says("git tracks or would add");
    assert!(!member.read(CLAUDE).contains(KEY));
}

#[test]
fn a_switch_leaves_the_tools_other_home_alone() {
    let team = team();
    let member = member(&team, &["claude"]);
    models(&member, "switch gate").ok();
    let switched = member.read(CLAUDE);
    member.with("CLAUDE_CONFIG_DIR", member.at("~/private").cwd).pull();
    member.pull();
    assert!(!member.read("~/private/settings.json").contains(KEY));
    assert_eq!(member.read(CLAUDE), switched);
}

#[test]
fn agents_keep_only_the_alias_models_that_a_gateway_serves() {
    let agent =
        |name: &str| format!("name: {name}\ndescription: d\ninstructions: i\nmodel: {name}\n");
    let team = team();
    commit(
        &team,
        &[
            ("agents/strong.yaml", &agent("strong")),
            ("agents/fast.yaml", &agent("fast")),
            (
                "models/aliases.yaml",
                "aliases:\n  strong: {claude: opus, codex: gpt-x}\n  fast: {claude: claude-y}\n",
            ),
        ],
    );
    let member = member(&team, &["claude", "codex"]);
    let before = files(&member);
    assert!(before.concat().contains("gpt-x") && before.concat().contains("claude-y"));
    models(&member, "switch gate").ok();
    assert!(member.read("~/.claude/agents/strong.md").contains("model: opus"));
    let all = files(&member).concat();
    assert!(!all.contains("gpt-x") && !all.contains("claude-y"));
    assert_eq!(member.changes(), Vec::<String>::new());
    models(&member, "restore").ok();
    assert_eq!(files(&member), before);
}

#[test]
fn a_profile_of_ones_own_can_follow_the_teams() {
    let team = team();
    let member = member(&team, &["claude", "codex", "opencode"]);
    let before = files(&member);
    let add = "--protocol anthropic --model m1,m2 --from-env MINE";
    models(&member, &format!("add gate --base-url http://localhost {add}")).exits(2);
    models(&member, &format!("add mine --base-url http://localhost/v1 {add}")).exits(1).says("/v1");
    models(&member, &format!("add mine --base-url http://localhost {add} --dry-run")).ok();
    models(&member, "list").ok().omits("mine");
    models(&member, &format!("add mine --base-url http://localhost {add}")).ok();

    let member = member.with("MINE", "local-key");
    models(&member, "switch gate").ok();
    models(&member, "switch mine --model m2").ok().says("needs openai-responses");
    assert_eq!(config(&member, OPENCODE)["model"], "teamai-anthropic/m2");
    assert!(!member.read(OPENCODE).contains(KEY) && member.read(CODEX).contains(KEY));
    models(&member, "remove mine").exits(2).says("restore --agent claude,opencode");
    models(&member, "remove gate").exits(2);
    models(&member.at("~/elsewhere"), "restore").ok();
    assert_eq!(files(&member), before);
    models(&member, "remove mine").ok();
    models(&member, "list").ok().says("[gate]").omits("mine");
}

#[test]
fn exec_gives_one_tool_its_variables() {
    let team = team();
    let member = member(&team, ALL).with("GOOGLE_API_KEY", OWN_KEY);
    member.write("~/show", "#!/bin/sh\nenv; echo \"$@\"; exit 7\n");
    std::fs::set_permissions(member.path("~/show"), PermissionsExt::from_mode(0o755)).unwrap();
    let exec =
        |tool| member.run(&["models", "exec", "--agent", tool, "--", "./show", "exec", "-v"]);
    exec("muse").exits(2).says("not switched");
    models(&member, "switch gate").ok();
    let muse = exec("muse").exits(7).says(&format!("META_API_KEY={KEY}")).omits("GEMINI_");
    muse.says(r#"exec --config endpoint_transport={"base_url":"https://llm.example.com/v1""#);
    exec("agy").says(&format!("GOOGLE_GEMINI_BASE_URL={URL}\n")).omits(OWN_KEY).omits("META_");

    models(&member, "configure gate --from-env GATE").ok();
    exec("muse").exits(1).says("GATE is not set").omits("endpoint_transport");
}

#[test]
fn a_kill_at_any_write_loses_nothing() {
    let team = team();
    let member = member(&team, &["claude", "codex"]);
    let before = files(&member);
    for killed in ["switch gate", "restore"] {
        for write in 1.. {
            if killed == "restore" {
                models(&member, "switch gate").ok();
            }
            let run = models(&member.with("TEAMAI_FAULT", format!("kill:{write}")), killed);
            member.pull();
            models(&member, "restore").ok();
            assert_eq!(files(&member), before, "{killed}, write {write}");
            if run.code != 137 {
                assert!(write > 4);
                break;
            }
        }
    }
}

#[test]
fn after_a_lost_ledger_the_gateway_goes_and_the_backup_has_the_rest() {
    let team = team();
    let member = member(&team, &["claude"]);
    let own = member.read(CLAUDE);
    let backup = models(&member, "switch gate --json").ok().json()["backups"][0]["backup"].clone();
    std::fs::remove_file(member.path("~/.teamai/ledger.db")).unwrap();
    models(&member, "restore").says("ledger was lost");
    member.pull();
    models(&member, "restore").ok();
    assert!(!member.read(CLAUDE).contains("ANTHROPIC"));
    assert_eq!(member.read(backup.as_str().unwrap()), own);
}

#[test]
fn a_new_or_moved_gateway_is_a_risk_in_a_pull_request() {
    let team = team();
    commit(&team, &[("models/models.yaml", &profiles("https://other.example.com", "big"))]);
    let (member, repo) = (team.member(&[]), team.work.to_str().unwrap());
    let plan = member.run(&["plan", "--repo", repo, "--base", "HEAD~1", "--deny", "gateway"]);
    assert_ne!(plan.code, 0);
    plan.says("model.gate").says("https://other.example.com").says("each must set a new key");
}

#[test]
fn a_namespaces_profile_replaces_the_roots() {
    let team = team();
    commit(
        &team,
        &[
            ("manifest/roles.yaml", "roles:\n- {id: ml, resources: {models: [ml]}}\n"),
            ("models/ml/models.yaml", &profiles("https://ml.example.com", "huge")),
        ],
    );
    let member = team.member(&["claude"]);
    member.join(&["--role", "ml"]).ok();
    models(&member, "list").ok().says("ml.example.com").says("key: not set").omits("llm.example");
    member.run(&["list", "models"]).ok().says("model.gate");
    member.run(&["why", "model.gate"]).ok().says("models/ml/models.yaml").says("models switch");
}
