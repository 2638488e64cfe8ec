//! Pi and Oh My Pi.

use serde_json::json;

use super::{ALL_THREE, Format, Switch, pick, provider_name};

pub(super) fn fill(switch: &mut Switch<'_>) -> Result<(), String> {
    let (gateway, offer) = (switch.gateway, switch.offer(ALL_THREE)?);
    let is_pi = switch.tool.id() == "pi";
    let (name, format) =
        if is_pi { ("models.json", Format::Jsonc) } else { ("models.yml", Format::Yaml) };
    let config = switch.config(name, format);
    // Versions differ in how they spell a variable, but all of them run a command.
    let (key, holder) = switch.key(&config, |name| format!("!printenv {name}"))?;
    for (protocol, name) in offer.providers() {
        let api = pick(protocol, ["openai-completions", "openai-responses", "anthropic-messages"]);
        let models: Vec<_> = offer.ids(protocol).map(|id| json!({"id": id})).collect();
        let provider =
            json!({"baseUrl": gateway.url(protocol), "api": api, "apiKey": key, "models": models});
        switch.set(&holder, &["providers", name], provider);
    }
    if is_pi {
        let settings = switch.config("settings.json", Format::Json);
        switch.set(&settings, &["defaultProvider"], provider_name(offer.protocol));
        switch.set(&settings, &["defaultModel"], offer.default);
    } else {
        switch.note("lists the gateway's models beside yours; pick one there");
    }
    Ok(())
}
