//! How each tool is pointed at a model gateway.

use teamai_providers::gateways::{self, Gateway};
use teamai_providers::{Output, provider};
use teamai_schemas::Body;

use crate::machine::{Machine, team};

const KEY: &str = "gate-key-5551";
const PROFILES: &str = "profiles:
- id: gate
  name: Office
  base_url: https://llm.example.com
  api_key: ${API_KEY}
  model_groups:
  - protocols: [anthropic, openai-chat-completions, openai-responses, gemini]
    models: [big, my-haiku]
";

fn with_gateway<T>(
    key: Option<&str>,
    variable: Option<&str>,
    ask: impl FnOnce(&Gateway<'_>) -> T,
) -> T {
    let resource = team(&[("models/models.yaml", PROFILES)]).resources.remove(0);
    let Body::Profile(profile) = &resource.body else { panic!("{resource:?}") };
    ask(&Gateway { address: &resource.address, profile, model: None, key, variable })
}

fn switch(member: &Machine, key: Option<&str>, variable: Option<&str>) -> Result<Output, String> {
    let tool = provider(member.tools[0]).unwrap();
    with_gateway(key, variable, |gateway| {
        member.ask(&Default::default(), |facts| gateways::claims(tool, gateway, facts))
    })
}

#[test]
fn a_key_from_a_variable_is_a_reference_where_the_tool_has_one() {
    for (tool, reference) in [
        ("codex", "env_key"),
        ("opencode", "{env:GATE}"),
        ("codebuddy", "${GATE}"),
        ("pi", "!printenv GATE"),
        ("qwen", "GATE"),
    ] {
        let claims =
            format!("{:?}", switch(&Machine::new(&[tool]), Some(KEY), Some("GATE")).unwrap());
        assert!(claims.contains(reference) && !claims.contains(KEY), "{tool}");
    }
    let unset = switch(&Machine::new(&["claude"]), None, Some("GATE")).unwrap_err();
    assert!(unset.contains("GATE is not set"));
}

#[test]
fn an_entry_that_holds_the_key_is_secret() {
    for tool in gateways::TOOLS {
        for claim in switch(&Machine::new(&[tool]), Some(KEY), None).unwrap().claims {
            let teamai_plans::Content::Entry { value, document } = claim.content else {
                panic!("{tool}")
            };
            assert!(document.secret || !value.to_string().contains(KEY), "{tool}");
        }
    }
}

#[test]
fn claude_is_refused_under_a_cloud_and_warned_of_the_shells_key() {
    let with = |name, value| switch(&Machine::new(&["claude"]).with(name, value), Some(KEY), None);
    assert!(with("CLAUDE_CODE_USE_BEDROCK", "1").unwrap_err().contains("BEDROCK"));
    let notices = with("ANTHROPIC_API_KEY", "own").unwrap().notices;
    assert!(notices.iter().any(|notice| notice.message.contains("also sets ANTHROPIC_API_KEY")));
}

#[test]
fn a_tool_whose_files_cannot_hold_the_gateway_gets_it_for_one_run() {
    let launch = |tool| {
        with_gateway(Some(KEY), None, |gateway| {
            gateways::launch(tool, gateway, &[]).unwrap().variables
        })
    };
    let set = |name: &str, value: &str| (name.to_owned(), Some(value.to_owned()));
    assert!(launch("agy").contains(&set("GOOGLE_GEMINI_BASE_URL", "https://llm.example.com")));
    assert!(launch("agy").contains(&("GOOGLE_API_KEY".to_owned(), None)));
    assert!(launch("copilot").contains(&set("COPILOT_PROVIDER_API_KEY", KEY)));
    assert!(launch("copilot").contains(&set("COPILOT_MODEL", "big")));
    assert_eq!(launch("muse"), [set("META_API_KEY", KEY)]);
    assert_eq!(launch("claude"), []);
}
