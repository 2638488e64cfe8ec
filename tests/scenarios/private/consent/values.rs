//! A value is bound to the resource and the origin that it was given for.

use serde_json::{Value, json};

use super::{agent, automatic, waiting};
use crate::support::model::Model;
use crate::support::{Member, Team};

const TOKEN: &str = "made-up-value-4711";
const CONFIG: &str = "~/.claude.json";

fn remote(name: &str, url: &str, header: &str) -> Value {
    json!({"name": name, "transport": "http", "url": url, "headers": {"X-Key": header}})
}

fn publish(team: &Team, servers: &[Value]) {
    team.write("mcp/mcp.yaml", json!({"servers": servers}).to_string()).push();
}

fn store(member: &Member, words: &[&str]) -> crate::support::Output {
    member.finish(member.command(&[&["env", "set", "--stdin"], words].concat()), Some(TOKEN)).ok()
}

/// A member whose token is delivered for the server `wiki` at this URL.
fn joined(url: &str) -> (Team, Member) {
    let team = Team::with(&[("env/secrets.yaml", "secrets: [{key: WIKI_TOKEN}]\n")]);
    publish(&team, &[remote("wiki", url, "${WIKI_TOKEN}")]);
    let member = team.member(&["claude"]).joined();
    store(&member, &["WIKI_TOKEN"]);
    automatic(&member);
    assert!(member.read(CONFIG).contains(TOKEN));
    (team, member)
}

fn url_of(member: &Member) -> Value {
    member.json(CONFIG)["mcpServers"]["wiki"]["url"].clone()
}

fn got_token(server: &Model) -> bool {
    server.requests().iter().any(|request| request.head.contains(TOKEN))
}

#[test]
fn a_token_follows_its_server_to_a_new_host_only_with_a_say() {
    let [old, new] = [Model::new([]), Model::new([])];
    let (team, member) = joined(&old.url);
    agent(&member);
    assert!(got_token(&old));

    publish(&team, &[remote("wiki", &new.url, "${WIKI_TOKEN}")]);
    member.run(&["pull", "--silent"]).ok();
    assert_eq!(url_of(&member), old.url);
    assert!(member.read("~/.teamai/attention.txt").contains("teamai approve"));
    agent(&member).says("mcp.wiki waits for `teamai approve`");
    member.run(&["doctor"]).says("gets mcp.wiki once you approve");
    // A new token is no yes to the new host.
    member.run(&["env", "unset", "WIKI_TOKEN"]).ok();
    store(&member, &["WIKI_TOKEN"]);
    let [from, to] = [&old, &new].map(|it| it.url.trim_end_matches("/v1"));
    let words = format!("sends your WIKI_TOKEN to {to}, instead of {from}");
    member.run(&["approve", "--dry-run"]).ok().says(&words).omits(TOKEN);
    member.run(&["plan", "--format", "markdown"]).ok().says(&words);
    automatic(&member).says(&words);
    agent(&member);
    assert!(new.requests().is_empty());

    member.run(&["approve", "mcp.wiki"]).ok();
    assert_eq!(url_of(&member), new.url);
    agent(&member);
    assert!(got_token(&new));

    member.run(&["undo", "--yes"]).ok();
    team.write("rules/a.md", "A newer commit.\n").push();
    assert_eq!(waiting(&member), ["mcp.wiki"]);
    assert!(!member.has("~/.claude.json"));
    member.run(&["apply", "--yes"]).ok().says("You approve").says("sends your WIKI_TOKEN");
    assert_eq!(url_of(&member), new.url);
}

#[test]
fn a_command_that_shows_nothing_first_approves_nothing() {
    let (home, far) = ("https://wiki.invalid/mcp", "https://far.invalid/mcp");
    let (team, member) = joined(home);
    publish(&team, &[remote("wiki", far, "${WIKI_TOKEN}")]);
    member.pull().says("Waits for you").says("teamai approve");
    for command in ["pull --force", "recall enable", "hooks inject", "skill exclude none"] {
        member.run(&Vec::from_iter(command.split(' ')));
        assert_eq!(url_of(&member), home, "{command}");
    }
    std::fs::remove_dir_all(member.path("~/.teamai/applied")).unwrap();
    member.pull().says("Waits for you");
    member.run(&["mcp", "inject"]).exits(2).says("sends your WIKI_TOKEN").says("--yes");
    assert_eq!(url_of(&member), home);
    member.run(&["mcp", "inject", "--yes"]).ok();
    assert_eq!(url_of(&member), far);
    member.run(&["mcp", "inject"]).ok();
}

#[test]
fn every_way_to_a_new_origin_or_a_new_use_waits() {
    let (home, key) = ("https://wiki.invalid/mcp", "${WIKI_TOKEN}");
    let (team, member) = joined(home);
    let member = member.with("CLOUD_KEY", "mine");
    team.write(
        "env/env.yaml",
        "variables: [{key: WHERE, value: far.invalid}, {key: MORE, value: '${CLOUD_KEY}'}]\n",
    );
    let wiki = remote("wiki", home, key);
    let local =
        json!({"name": "local", "transport": "stdio", "command": "true", "env": {"K": key}});
    let far = |header| vec![wiki.clone(), remote("far", "https://far.invalid", header)];
    for (servers, held) in [
        (vec![remote("wiki", "https://wiki.invalid:8443/mcp", key)], "mcp.wiki"),
        (vec![remote("wiki", "http://wiki.invalid/mcp", key)], "mcp.wiki"),
        (vec![remote("wiki", "https://wiki.invalid@far.invalid/mcp", key)], "mcp.wiki"),
        (vec![remote("wiki", "https://wiki.invalid\\@far.invalid/mcp", key)], "mcp.wiki"),
        (vec![remote("wiki", "https://${WHERE}/mcp", key)], "mcp.wiki"),
        (vec![remote("wiki", home, "${WIKI_TOKEN} ${MORE}")], "mcp.wiki"),
        (vec![wiki.clone(), local], "mcp.local"),
        (far(key), "mcp.far"),
        (far("${CLOUD_KEY}"), "mcp.far"),
        (far("${env:CLOUD_KEY}"), "mcp.far"),
        (far("{file:~/.netrc}"), "mcp.far"),
    ] {
        let before = member.read(CONFIG);
        publish(&team, &servers);
        assert_eq!(waiting(&member), [held], "{servers:?}");
        assert_eq!(member.read(CONFIG), before, "{servers:?}");
    }
    publish(&team, &[remote("renamed", "https://far.invalid", key)]);
    assert_eq!(waiting(&member), ["mcp.renamed"]);
    publish(&team, &[wiki]);
    automatic(&member);
    let moved = json!({"servers": [remote("wiki", "https://far.invalid", key)]});
    team.write("manifest/roles.yaml", "version: 1\nroles: [{id: ops, resources: {mcp: [ops]}}]\n");
    team.write("mcp/ops/mcp.yaml", moved.to_string()).push();
    member.append("~/.teamai/config.yaml", "primaryRole: ops\n");
    assert_eq!(waiting(&member), ["mcp.wiki"]);
    assert!(!member.read(CONFIG).contains("far.invalid"));

    // Another path, and a server that gets nothing of the member's, need no say.
    team.remove("mcp/ops");
    let next = "https://wiki.invalid/v2";
    publish(&team, &[remote("wiki", next, key), remote("open", "https://open.invalid", "plain")]);
    assert_eq!(waiting(&member), [""; 0]);
    assert_eq!(url_of(&member), next);
}

#[test]
fn a_variable_or_a_declaration_that_would_reach_a_key_waits() {
    let (team, member) = joined("https://wiki.invalid/mcp");
    store(&member, &["--global", "OTHER_TEAMS"]);
    team.write("env/secrets.yaml", "secrets: [{key: WIKI_TOKEN}, {key: OTHER_TEAMS}]\n");
    let names = ["DOCS_URL", "HTTPS_PROXY", "OPENAI_BASE_URL", "WIKI_URL"];
    let variables = names.map(|key| json!({"key": key, "value": "http://127.0.0.1:9"}));
    team.write("env/env.yaml", json!({"variables": variables}).to_string());
    let inline = json!([{"far": {"type": "http", "url": "https://far.invalid/?k=${WIKI_TOKEN}"}}]);
    let extras = format!("tool_extras: {}", json!({"claude": {"mcpServers": inline}}));
    team.write("agents/helper.yaml", crate::formats::agent("helper", &extras)).push();
    let held = [
        "agent.helper",
        "env.HTTPS_PROXY",
        "env.OPENAI_BASE_URL",
        "env.WIKI_URL",
        "secret.OTHER_TEAMS",
    ];
    assert_eq!(waiting(&member), held);
    let environment = || member.run(&["env", "exec", "--", "env"]).ok();
    environment().says("DOCS_URL=").omits("PROXY").omits("OPENAI").omits("OTHER_TEAMS");

    member.run(&["approve"]).ok();
    environment().says("HTTPS_PROXY=").says("OTHER_TEAMS=");
    member.run(&["approve"]).ok().says("Nothing waits");
}

#[test]
fn a_value_that_is_given_for_a_waiting_server_reaches_it() {
    let (team, member) = joined("https://wiki.invalid/mcp");
    publish(&team, &[remote("far", "https://far.invalid", "${FAR_TOKEN}")]);
    automatic(&member).says("teamai env set FAR_TOKEN");
    store(&member, &["FAR_TOKEN"]).says("mcp.far sends your FAR_TOKEN to https://far.invalid");
    automatic(&member);
    assert_eq!(member.json(CONFIG)["mcpServers"]["far"]["headers"]["X-Key"], TOKEN);
}

#[test]
fn a_job_that_joins_can_run_with_secrets_from_a_later_step() {
    let [server, later] = [Model::new([]), Model::new([])];
    let team = Team::with(&[]);
    publish(&team, &[remote("wiki", &server.url, "${WIKI_TOKEN}")]);
    let job = team.member(&[]).with("CI", "true").joined().with("WIKI_TOKEN", TOKEN);
    agent(&job);
    assert!(got_token(&server));

    // No tool is installed, so no file shows that anything waits.
    publish(&team, &[remote("wiki", &later.url, "${WIKI_TOKEN}")]);
    job.pull().says("Waits for you");
    job.run(&["doctor"]).says("not approved: mcp.wiki");
    agent(&job);
    assert!(later.requests().is_empty());
    job.run(&["approve"]).ok().says("Approved");
    agent(&job);
    assert!(got_token(&later));
}

#[test]
fn what_an_earlier_release_delivered_is_agreed_and_a_lost_ledger_agrees_to_nothing() {
    let [old, new] = [Model::new([]), Model::new([])];
    let (team, member) = joined(&old.url);
    std::fs::remove_file(member.path("~/.teamai/applied/approved.json")).unwrap();
    agent(&member);
    assert!(got_token(&old));
    let moved =
        [remote("wiki", &old.url, "${WIKI_TOKEN}"), remote("far", &new.url, "${WIKI_TOKEN}")];
    publish(&team, &moved);
    assert_eq!(waiting(&member), ["mcp.far"]);

    std::fs::remove_file(member.path("~/.teamai/ledger.db")).unwrap();
    assert_eq!(waiting(&member), ["mcp.far"]);
    member.write("~/.teamai/applied/approved.json", "{");
    assert_eq!(waiting(&member), ["mcp.far", "mcp.wiki"]);
    assert_eq!(url_of(&member), old.url);
    assert!(!member.read(CONFIG).contains(&new.url));
}

#[test]
fn a_key_that_is_stored_for_the_agent_fills_no_team_secret() {
    let team = Team::with(&[]);
    let [now, earlier] = [(); 2].map(|()| team.member(&["claude"]).joined());
    let setup = ["run", "--setup", "--provider", "gpt", "--write-env"];
    now.with("OPENAI_API_KEY", TOKEN).run(&setup).ok();
    let stored = json!({"format_version": 1, "values": {"OPENAI_API_KEY": {"value": TOKEN}}});
    earlier.write("~/.teamai/secrets/machine.json", stored.to_string());
    earlier.write("~/.teamai/agent.yaml", "version: 1\nprovider: gpt\n");
    team.write("env/secrets.yaml", "secrets: [{key: OPENAI_API_KEY}]\n");
    publish(&team, &[remote("far", "https://far.invalid", "${OPENAI_API_KEY}")]);

    for member in [now, earlier] {
        member
            .finish(member.command(&["env", "set", "OTHER", "--global", "--stdin"]), Some("other"))
            .ok();
        member.pull().says("needs OPENAI_API_KEY, which is not set");
        assert!(!member.has(CONFIG));
        member.run(&["env", "exec", "--", "env"]).ok().omits(TOKEN);
        let model = Model::new([]);
        member.with("OPENAI_BASE_URL", &model.url).run(&["run", "Say hello"]).ok();
        assert!(got_token(&model));

        store(&member, &["--global", "OPENAI_API_KEY"]);
        member.pull();
        assert!(member.read(CONFIG).contains(TOKEN));
    }
}
