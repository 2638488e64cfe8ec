//! `teamai run --setup`: saves what later runs use.

use std::io::IsTerminal;

use serde_json::Map;
use teamai_agent::{AgentMode, AgentSettings, ModelAccess, Options, Setup};
use teamai_base::access::replace_file;
use teamai_base::real_path;
use teamai_core::{Loaded, SecretStorage};
use teamai_documents::{Edit, Entry, Format, Marks};

use crate::args::{api_key, read_secret};
use crate::prelude::*;

pub(crate) fn run(
    setup: &Setup,
    options: &Options,
    write_env: bool,
    yes: bool,
    context: &Context<'_>,
) -> Outcome {
    let (ui, path) = (context.ui, AgentSettings::user_file(context.machine));
    let old = teamai_base::state::read_bytes(&path)?;
    let saved = old.as_deref().and_then(|bytes| teamai_documents::parse(Format::Yaml, bytes));
    let saved = saved.unwrap_or_default();
    let (access, model, mode) = choose(setup, options, &saved, yes, ui)?;
    let provider = access.provider.as_str();
    // Before anything is written, so that a bad key leaves all as it was.
    let key = (write_env && !context.dry_run).then(|| read_key(&access, context)).transpose()?;

    let values = [Some(json!(provider)), model.as_ref().map(|it| json!(it)), Some(json!(mode))];
    let entries =
        ["provider", "model", "permission_mode"].map(|key| Entry::Key(vec![key.to_owned()]));
    let edits = entries.iter().zip(&values).map(|(entry, it)| Edit { entry, value: it.as_ref() });
    let (edits, marks) = (Vec::from_iter(edits), &mut Marks::default());
    let version = Map::from_iter([("version".to_owned(), json!(1))]);
    let failed =
        |error| Error::caused(format!("cannot edit {}", path.display()), error, "Edit it by hand.");
    let new = teamai_documents::edit(Format::Yaml, old.as_deref(), &edits, &version, marks)
        .map_err(failed)?;

    let shown = access.model.unwrap_or_default();
    let what = format!("{shown} at {provider}, mode {mode}, in {}", ui.path(&path));
    if context.dry_run {
        ui.info(format!("Would save {what}{}", if write_env { ", and store the key" } else { "" }));
    } else {
        replace_file(&real_path(&path), &new.unwrap_or_default(), 0o600)
            .map_err(Error::io("write", &path))?;
        ui.done(format!("Saved {what}"));
    }
    if let Some((key, source)) = key {
        let in_keychain = ModelAccess::store_key(setup, provider, &key)? == SecretStorage::Keychain;
        let place = if in_keychain { "your keychain" } else { "a private file" };
        ui.done(format!("Stored the key from {source} in {place}"));
    }
    let now = ModelAccess::of(setup, Some(provider), model.as_deref())?;
    if let Some(obstacle) = &now.obstacle {
        ui.warn(format!("{}. {}", obstacle.message, obstacle.hint));
    } else if !context.dry_run {
        ui.info("Try `teamai daily`, then `teamai run --permission-mode read-only \"Describe this project\"`.");
    }
    context.finish(json!({
            "file": path, "saved": !context.dry_run, "provider": provider, "model": now.model,
            "mode": mode, "key_source": now.key_source,
    }))
}

/// The provider, the model if it is not to follow the default, and the mode. Given no flag, it asks.
fn choose(
    setup: &Setup,
    options: &Options,
    saved: &Value,
    yes: bool,
    ui: &Ui,
) -> Result<(ModelAccess, Option<String>, AgentMode)> {
    let is_given = options.provider.is_some() || options.model.is_some() || options.mode.is_some();
    let asks = ui.interactive && !yes && !is_given;
    // `None` takes what is offered.
    let ask = |what: &str, offered: &str| {
        if !asks {
            return Ok(None);
        }
        match ui.ask(&format!("{what} [{offered}]:")) {
            Some(answer) => Ok(Some(answer).filter(|it| !it.is_empty())),
            None => Err(Error::failed("nothing was saved", "Answer each question, or give flags.")),
        }
    };
    let (saved_provider, mut provider) = (saved["provider"].as_str(), options.provider.clone());
    if provider.is_none() {
        let usual = match saved_provider {
            Some(saved) => saved.to_owned(),
            None => ModelAccess::of(setup, None, None)?.provider,
        };
        if asks {
            let names = commas(ModelAccess::all(setup)?.iter().map(|it| &it.provider));
            ui.info(format!("Providers: {names}"));
        }
        provider = ask("Provider", &usual)?.or(Some(usual));
    }
    let provider = provider.as_deref();

    // A model goes with its provider.
    let kept =
        saved["model"].as_str().filter(|_| saved_provider.is_none() || saved_provider == provider);
    let usual = ModelAccess::of(setup, provider, None)?.model.unwrap_or_default();
    let model =
        options.model.clone().or(ask("Model", kept.unwrap_or(&usual))?).or(kept.map(str::to_owned));
    let access = ModelAccess::of(setup, provider, model.as_deref())?;
    if access.model.is_none() {
        return Err(Error::failed(
            format!("{} has no default model", access.provider),
            "Name one with --model.",
        ));
    }

    let usual: AgentMode =
        saved["permission_mode"].as_str().and_then(|it| it.parse().ok()).unwrap_or_default();
    let answer = ask("Mode (read-only, prompt, workspace-write, allow)", usual.name())?;
    let answer = answer.map(|it| it.parse::<AgentMode>()).transpose();
    let answer = answer.map_err(|why| Error::failed(why, "Nothing was saved. Run it again."))?;
    Ok((access, model, options.mode.or(answer).unwrap_or(usual)))
}

/// From the member's own variable, or else from a pipe or a hidden prompt. Also says which.
fn read_key(access: &ModelAccess, context: &Context<'_>) -> Result<(String, String)> {
    let variable = access.key_variable.as_deref();
    let name = variable.map_or_else(|| format!("the key of {}", access.provider), str::to_owned);
    let (key, source) = match variable.and_then(|it| Loaded::of(context.machine).own(it)) {
        Some(key) => (key.to_owned(), name),
        None => {
            let is_piped = !std::io::stdin().is_terminal();
            let ways = format!("a pipe{}", clause(" or the variable ", variable, ""));
            (read_secret(&name, is_piped, &ways, context.ui)?, "your input".to_owned())
        }
    };
    Ok((api_key(&key)?, source))
}
