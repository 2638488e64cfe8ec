//! CodeBuddy and WorkBuddy.

use serde_json::json;

use super::{Format, Protocol, Switch};

pub(super) fn fill(switch: &mut Switch<'_>) -> Result<(), String> {
    let (gateway, offer) = (switch.gateway, switch.offer(&[Protocol::Chat])?);
    if !switch.tool.has_home(switch.facts) {
        return Err(super::UNKNOWN.to_owned());
    }
    let config = switch.config("models.json", Format::Jsonc);
    let present = switch.facts.parse(&config.path, Format::Jsonc);
    let (key, holder) = switch.key(&config, |name| format!("${{{name}}}"))?;
    let list: &[&str] = if present.is_array() { &[] } else { &["models"] };
    // An empty list shows every model, and one with any id hides the rest.
    let filtered = present["availableModels"].as_array().is_some_and(|ids| !ids.is_empty());
    for id in offer.ids(Protocol::Chat) {
        let model = json!({
            "id": id, "name": id, "vendor": gateway.profile.name, "apiKey": key,
            "url": gateway.url(Protocol::Chat) + "/chat/completions", "supportsToolCall": true,
        });
        switch.list(&holder, list, id, model);
        if filtered {
            switch.out.list(gateway.address, &config, &["availableModels"], id);
        }
    }
    switch.note("lists the gateway's models beside yours; pick one there");
    Ok(())
}
