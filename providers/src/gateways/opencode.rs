//! OpenCode.

use serde_json::{Map, json};

use super::{ALL_THREE, Format, Protocol, Switch, pick, provider_name};

pub(super) fn fill(switch: &mut Switch<'_>) -> Result<(), String> {
    let (gateway, offer) = (switch.gateway, switch.offer(ALL_THREE)?);
    // Its servers are in its one config, whichever name that has here.
    let config = switch
        .config(&(switch.tool.layout)(switch.tool, switch.facts).servers?.file.path, Format::Jsonc);
    let (key, holder) = switch.key(&config, |name| format!("{{env:{name}}}"))?;
    for (protocol, name) in offer.providers() {
        let package =
            format!("@ai-sdk/{}", pick(protocol, ["openai-compatible", "openai", "anthropic"]));
        let models: Map<_, _> =
            offer.ids(protocol).map(|id| (id.to_owned(), json!({"name": id}))).collect();
        // Its Anthropic package adds only `/messages`, so that address needs `/v1` too.
        let options = json!({"baseURL": gateway.url(Protocol::Chat), "apiKey": key});
        let provider = json!({
            "npm": package, "name": gateway.profile.name, "options": options, "models": models,
        });
        switch.set(&holder, &["provider", name], provider);
    }
    switch.set(&config, &["model"], format!("{}/{}", provider_name(offer.protocol), offer.default));
    Ok(())
}
