//! Qwen Code.

use serde_json::json;

use super::{Format, Protocol, Switch};

/// A model takes its key only from a variable, but the settings can define one.
const VARIABLE: &str = "TEAMAI_GATEWAY_KEY";

pub(super) fn fill(switch: &mut Switch<'_>) -> Result<(), String> {
    let (gateway, offer) = (switch.gateway, switch.offer(super::ALL_THREE)?);
    let auth_type = |protocol| super::pick(protocol, ["openai", "openai", "anthropic"]);
    let config = switch.config("settings.json", Format::Jsonc);
    let (key, holder) = switch.key(&config, str::to_owned)?;
    if gateway.variable.is_none() {
        switch.set(&holder, &["env", VARIABLE], key);
    }
    for &(id, protocol) in &offer.models {
        let variable = gateway.variable.unwrap_or(VARIABLE);
        let mut model = json!({"id": id, "baseUrl": gateway.url(protocol), "envKey": variable});
        if protocol == Protocol::Responses {
            model["wireApi"] = json!("responses");
        }
        switch.list(&config, &["modelProviders", auth_type(protocol)], id, model);
    }
    switch.set(&config, &["security", "auth", "selectedType"], auth_type(offer.protocol));
    switch.set(&config, &["model", "name"], offer.default);
    Ok(())
}
