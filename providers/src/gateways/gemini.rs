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
    // With a slash at its end, so that a host always ends in `:` or `/`.
    let url = format!("{}/", switch.gateway.profile.base_url);
    let is_at =
        |host: &&str| [':', '/'].iter().any(|end| url.starts_with(&format!("http://{host}{end}")));
    if url.starts_with("http://") && !["localhost", "127.0.0.1", "[::1]"].iter().any(is_at) {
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
