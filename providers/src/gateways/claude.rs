//! Claude Code.

use serde_json::{Value, json};

use super::{Format, Protocol, Switch};
use crate::delivery::CLAUDE_FAMILIES;
use crate::facts::is_on;

/// Each sends requests to a cloud of its own, whatever the base URL says.
const CLOUDS: [&str; 3] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

/// These are set to nothing, not removed: that also overrules the shell, whose key and headers
/// would otherwise go to the gateway.
const CLEARED: [&str; 5] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_CUSTOM_MODEL_OPTION",
    "ANTHROPIC_CUSTOM_MODEL_OPTION_NAME",
];

pub(super) fn fill(switch: &mut Switch<'_>) -> Result<(), String> {
    let offer = switch.offer(&[Protocol::Anthropic])?;
    let (config, shell) = (switch.config("settings.json", Format::Json), switch.facts.variables);
    let present = switch.facts.parse(&config.path, Format::Json);
    let is_set = |name: &&str| match &present["env"][name] {
        Value::Null => shell.get(*name).is_some_and(|text| is_on(text)),
        Value::String(text) => is_on(text),
        other => is_on(&other.to_string()),
    };
    if let Some(cloud) = CLOUDS.into_iter().find(is_set) {
        return Err(format!("ignores a gateway while {cloud} is on"));
    }

    let (key, secret) = switch.literal(&config, false)?;
    switch.set(&secret, &["env", "ANTHROPIC_AUTH_TOKEN"], key.as_str());
    let mut variables = vec![
        ("ANTHROPIC_BASE_URL".to_owned(), switch.gateway.profile.base_url.as_str()),
        ("CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY".to_owned(), "0"),
    ];
    for family in CLAUDE_FAMILIES {
        let model = offer.ids(Protocol::Anthropic).find(|id| id.to_lowercase().contains(family));
        let name = format!("ANTHROPIC_DEFAULT_{}_MODEL", family.to_uppercase());
        variables.push((name, model.unwrap_or(offer.default)));
    }
    variables.extend(CLEARED.map(|name| (name.to_owned(), "")));
    for (name, value) in &variables {
        switch.set(&config, &["env", name], *value);
    }
    // What the helper prints would go to the gateway too.
    if present.get("apiKeyHelper").is_some() {
        switch.set(&config, &["apiKeyHelper"], "");
    }
    let options: Vec<_> = offer.ids(Protocol::Anthropic).map(|id| json!({"model": id})).collect();
    switch.set(&config, &["model"], offer.default);
    let picker = json!({"options": options, "replaceBuiltInOptions": true});
    switch.set(&config, &["modelPicker"], picker);

    // A shell that Claude Code starts has the values from its settings.
    let others = shell.iter().filter(|(name, value)| {
        let ours = **value == key || variables.contains(&((*name).clone(), value.as_str()));
        name.starts_with("ANTHROPIC_") && !value.is_empty() && !ours
    });
    let others: Vec<&str> = others.map(|(name, _)| name.as_str()).collect();
    if !others.is_empty() {
        let names = others.join(", ");
        switch.note(format!(
            "your shell also sets {names}, which can clash with the gateway's settings"
        ));
    }
    Ok(())
}
