//! Copilot CLI, which takes a gateway from its environment alone.

use super::{ALL_THREE, Gateway, Launch, pick};

pub(super) fn launch(gateway: &Gateway<'_>, launch: &mut Launch) -> Result<(), String> {
    let offer = gateway.offer(ALL_THREE)?;
    let kind = pick(offer.protocol, ["openai", "openai", "anthropic"]);
    let wire = pick(offer.protocol, ["completions", "responses", "completions"]);
    launch.set("COPILOT_PROVIDER_BASE_URL", gateway.url(offer.protocol));
    launch.set("COPILOT_PROVIDER_TYPE", kind);
    launch.set("COPILOT_PROVIDER_WIRE_API", wire);
    launch.set("COPILOT_PROVIDER_API_KEY", gateway.value()?);
    launch.set("COPILOT_MODEL", offer.default);
    launch.unset(&["COPILOT_PROVIDER_BEARER_TOKEN"]);
    Ok(())
}
