//! Gemini CLI and Antigravity CLI. Both read the same two variables, so those are set for one run.
//! In a `.env` file, the shell's own key would overrule ours and go to the gateway.

use super::{Format, Gateway, Launch, Protocol, Switch};

pub(super) fn fill(switch: &mut Switch<'_>) -> Result<(), String> {
    let offer = switch.offer(&[Protocol::Gemini])?;
    if switch.tool.id() == "agy" {
        let path = switch.facts.home.join(".gemini").join("antigravity-cli").join("settings.json");
        switch.set(&switch.config(path, Format::Json), &["modelProvider"], "gemini");
        return Ok(());
    }
    let plain = switch.gateway.profile.base_url.strip_prefix("http://");
    let is_local = |rest: &str| {
        ["localhost", "127.0.0.1", "[::1]"].iter().any(|host| {
            rest.strip_prefix(host).is_some_and(|end| end.is_empty() || end.starts_with([':', '/']))
        })
    };
    if plain.is_some_and(|rest| !is_local(rest)) {
        return Err("takes a gateway only over https".to_owned());
    }
    let config = switch.config("settings.json", Format::Jsonc);
    switch.set(&config, &["security", "auth", "selectedType"], "gemini-api-key");
    switch.set(&config, &["model", "name"], offer.default);
    Ok(())
}

pub(super) fn launch(gateway: &Gateway<'_>, launch: &mut Launch) -> Result<(), String> {
    launch.set("GOOGLE_GEMINI_BASE_URL", gateway.url(Protocol::Gemini));
    launch.set("GEMINI_API_KEY", gateway.value()?);
    launch.unset(&["GOOGLE_API_KEY", "GEMINI_CLI_CUSTOM_HEADERS", "GEMINI_MODEL"]);
    Ok(())
}
