//! Which provider, model and key a run gets.

use serde_json::{Value, json};

use crate::support::Member;
use crate::support::agent::project;
use crate::support::model::{Model, call};

const STORED: &str = "key-in-the-store";

fn keyless(member: &Member) -> Member {
    member.with("ANTHROPIC_API_KEY", "").with("OPENAI_API_KEY", "")
}

/// The head and the model of the request that a run with these options makes.
fn sent(member: &Member, model: &Model, options: Value) -> (String, String) {
    member.agent("Go", options).ok();
    let request = model.requests().pop().unwrap();
    (request.head, request.body["model"].as_str().unwrap().to_owned())
}

#[test]
fn each_preset_reads_its_own_variables() {
    let model = Model::new([]);
    let (_team, member) = project(&[], &model);
    let presets = "claude:ANTHROPIC gpt:OPENAI gemini:GEMINI openrouter:OPENROUTER ollama:OLLAMA \
        vllm:VLLM opencodezen:OPENCODEZEN opencodezen-go:OPENCODEZEN mistral:MISTRAL \
        deepseek:DEEPSEEK grok:XAI workers-ai:WORKERS_AI aigateway:AIGATEWAY";
    for (name, prefix) in presets.split(' ').filter_map(|it| it.split_once(':')) {
        let is_cloudflare = ["workers-ai", "aigateway"].contains(&name);
        let key =
            if is_cloudflare { "CLOUDFLARE_API_TOKEN".into() } else { format!("{prefix}_API_KEY") };
        let member = keyless(&member).with(&format!("{prefix}_BASE_URL"), &model.url);
        let options = json!({"provider": name, "model": "m"});
        if ["ollama", "vllm"].contains(&name) {
            assert!(!sent(&member, &model, options.clone()).0.contains("authorization"));
            member.agent("Go", json!({"provider": name})).ends("failed").says("no default model");
        } else {
            member
                .agent("Go", json!({"provider": name}))
                .ends("failed")
                .says(&format!("{key} is not set"));
        }
        let member = member
            .with(&key, STORED)
            .with(&format!("{prefix}_EXTRA_HEADERS"), r#"{"X-Title": "ci"}"#);
        let (head, _) = sent(&member, &model, options);
        assert!(head.contains(STORED) && head.contains("x-title: ci"), "{head}");
    }
}

#[test]
fn the_default_provider_follows_the_keys_and_mistakes_are_named() {
    let model = Model::new([]);
    let (_team, member) = project(&[], &model);
    let bare = member.with("ANTHROPIC_BASE_URL", model.url.trim_end_matches("v1"));
    assert!(sent(&bare, &model, json!({})).0.starts_with("post /v1/messages "));
    assert_eq!(sent(&member.with("ANTHROPIC_API_KEY", ""), &model, json!({})).1, "gpt-5.4");
    keyless(&member).agent("Go", json!({})).ends("failed").says("ANTHROPIC_API_KEY is not set");
    member.agent("Go", json!({"provider": "cluade"})).ends("failed").says("Did you mean `claude`?");
    for (name, value) in
        [("API_KEY", "two words"), ("BASE_URL", "two words"), ("EXTRA_HEADERS", "two words")]
    {
        let name = format!("ANTHROPIC_{name}");
        member.with(&name, value).agent("Go", json!({})).ends("failed").says(&name).omits(value);
    }
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn aliases_go_by_the_format() {
    let aliases = "aliases:\n  strong: {claude: opus, codex: gpt-x}\n  fast: {claude: claude-y}\n";
    let agent = "---\nname: helper\ndescription: Helps.\nmodel: sonnet\n---\nHelp.\n";
    let model = Model::new([]);
    let (_team, member) =
        project(&[("models/aliases.yaml", aliases), ("agents/helper.md", agent)], &model);
    for (provider, alias, id) in [
        ("claude", "strong", "claude-opus-5-5"),
        ("claude", "fast", "claude-y"),
        ("gpt", "strong", "gpt-x"),
        ("gpt", "fast", "gpt-5.4"),
        ("gpt", "haiku", "gpt-5.4"),
    ] {
        assert_eq!(sent(&member, &model, json!({"provider": provider, "model": alias})).1, id);
    }
    model.then([call("Task", json!({"subagent_type": "helper", "prompt": "Help"}))]);
    sent(
        &member.with("VLLM_BASE_URL", &model.url),
        &model,
        json!({"provider": "vllm", "model": "m"}),
    );
    assert_eq!(model.results(), ["Done."]);
}
