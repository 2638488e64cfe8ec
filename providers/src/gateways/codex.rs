//! Codex. The member's login is in `auth.json`, which a provider of its own does not use.

use serde_json::json;

use super::{Format, Protocol, Switch};

pub(super) fn fill(switch: &mut Switch<'_>) -> Result<(), String> {
    let (gateway, offer) = (switch.gateway, switch.offer(&[Protocol::Responses])?);
    let config = switch.config("config.toml", Format::Toml);
    let (field, (key, holder)) = match gateway.variable {
        Some(_) => ("env_key", switch.key(&config, str::to_owned)?),
        None => ("experimental_bearer_token", switch.literal(&config, false)?),
    };
    let provider = json!({
        "name": gateway.profile.name,
        "base_url": gateway.url(Protocol::Responses),
        "wire_api": "responses",
        field: key,
    });
    switch.set(&config, &["model"], offer.default);
    switch.set(&config, &["model_provider"], "teamai");
    switch.set(&holder, &["model_providers", "teamai"], provider);
    Ok(())
}
