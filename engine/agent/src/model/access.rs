//! Finds a provider's model, address and key. Only the member decides where their key goes.

use std::collections::BTreeMap;
use std::time::Duration;

use teamai_base::Result;
use teamai_base::words::suggestion;
use teamai_core::{Loaded, SecretStorage, Secrets};
use teamai_schemas::{Body, Profile, Protocol, read_member_profiles};
use teamai_secrets::is_secret_name;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::http::Route;
use super::presets::{FAMILIES, PRESETS, Preset};
use super::{Format, anthropic};
use crate::{Failure, Setup};

const IDLE_VARIABLE: &str = "TEAMAI_MODEL_IDLE_SECS";
const IDLE_SECONDS: u64 = 300;
const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "all_proxy", "https_proxy", "http_proxy"];

/// How a provider stands on this machine. Finding that out sends nothing.
#[derive(Clone, Debug)]
pub struct ModelAccess {
    pub provider: String,
    /// `None` if none is chosen and the provider has no default.
    pub model: Option<String>,
    /// A profile's key has no variable.
    pub key_variable: Option<String>,
    /// Where its key is, in words that follow "from".
    pub key_source: Option<String>,
    /// What keeps a request from being sent.
    pub obstacle: Option<Failure>,
}

impl ModelAccess {
    /// Every preset, then every profile that the agent can use.
    pub fn all(setup: &Setup) -> Result<Vec<Self>> {
        let values = Values::of(setup)?;
        let targets =
            values.names().into_iter().filter_map(|name| values.target(Some(&name), None).ok());
        Ok(targets.map(|target| values.access(target)).collect())
    }

    /// Without a `name`, the first preset that has a key.
    pub fn of(setup: &Setup, name: Option<&str>, model: Option<&str>) -> Result<Self> {
        let values = Values::of(setup)?;
        Ok(values.access(values.target(name, model)?))
    }

    /// Keeps a provider's key among the member's secrets, where it fills no team's.
    pub fn store_key(setup: &Setup, provider: &str, key: &str) -> Result<SecretStorage> {
        let mut values = Values::of(setup)?;
        let name = values.target(Some(provider), None)?.key;
        values.global.set_for_agent(&name, key)
    }
}

/// What was looked for, or why it cannot be had.
type Found<T> = Result<T, Failure>;

/// A provider and a model.
pub(super) struct Target {
    pub(super) name: String,
    pub(super) model: Option<String>,
    pub(super) format: Format,
    /// The key's name among the member's secrets.
    key: String,
    kind: Kind,
}

enum Kind {
    Preset(&'static Preset),
    Profile { id: String, url: String, is_own: bool },
}

impl Target {
    pub(super) fn needs_model(&self) -> Failure {
        let hint = "Give --model, or save one with `teamai run --setup`.";
        Failure::system(format!("{} has no default model", self.name), hint)
    }
}

/// What the member has set: for this team, for all teams, and in their environment.
pub(super) struct Values<'a> {
    setup: &'a Setup,
    team: Option<Secrets>,
    global: Secrets,
    /// Each with whether it is the member's own.
    profiles: BTreeMap<String, (Profile, bool)>,
}

impl<'a> Values<'a> {
    pub(super) fn of(setup: &'a Setup) -> Result<Self> {
        let (machine, resources) = (&setup.machine, &setup.resources);
        let (own, shared) = match &resources.catalog {
            Some(catalog) => (catalog.own.clone(), catalog.team.clone()),
            None => {
                let bytes = std::fs::read(machine.data().join("models").join("models.yaml"));
                let own = bytes.map(|bytes| read_member_profiles("", &bytes).0);
                (own.unwrap_or_default(), Vec::new())
            }
        };
        let all = shared.iter().map(|it| (it, false)).chain(own.iter().map(|it| (it, true)));
        let profiles = all.filter_map(|(resource, is_own)| {
            let Body::Profile(profile) = &resource.body else { return None };
            Some((resource.address.name().to_owned(), (profile.clone(), is_own)))
        });
        let team = resources.install.as_ref().map(|it| Secrets::of_team(machine, &it.remote));
        let team = team.transpose()?;
        Ok(Self { setup, team, global: Secrets::global(machine)?, profiles: profiles.collect() })
    }

    fn names(&self) -> Vec<String> {
        let profiles = self.profiles.keys().map(|id| profile_name(id));
        PRESETS.iter().map(|it| it.name.to_owned()).chain(profiles).collect()
    }

    /// The member's value, and where it is.
    fn find(&self, name: &str) -> Option<(String, String)> {
        let stored = |secrets: &Secrets, scope: &str| {
            let place = match secrets.kept(name)? {
                SecretStorage::Keychain => "your keychain".to_owned(),
                SecretStorage::Variable(other) => format!("the variable {other}"),
                _ => "teamai's private file".to_owned(),
            };
            Some((secrets.get(name)?, format!("{place}, for {scope}")))
        };
        let exported = || Some((self.exported(name)?.to_owned(), "your environment".to_owned()));
        let for_team = self.team.as_ref().and_then(|team| stored(team, "this team"));
        let (value, source) =
            for_team.or_else(|| stored(&self.global, "all teams")).or_else(exported)?;
        Some((value.trim().to_owned(), source)).filter(|(value, _)| !value.is_empty())
    }

    /// A tool that was given the team's variables passes them on unmarked, so the value counts too.
    fn exported(&self, name: &str) -> Option<&str> {
        let teams = self.setup.resources.declared.get(name).map(String::as_str);
        Loaded::of(&self.setup.machine).own(name).filter(|value| teams != Some(*value))
    }

    /// A value that says where a key goes. If only the team sets it, neither that nor the default
    /// is safe: the key may be meant for the one and reach the other.
    fn setting(&self, name: &str) -> Found<Option<String>> {
        let found = self.find(name).map(|(value, _)| value);
        if found.is_none() && self.setup.resources.declared.contains_key(name) {
            let message =
                format!("{name} is set by the team, and only you decide where your key goes");
            let hint = format!("Store the value that you want with `teamai env set {name}`");
            return Err(Failure::permission(message, hint + ", or use a model profile."));
        }
        Ok(found)
    }

    pub(super) fn target(&self, name: Option<&str>, model: Option<&str>) -> Found<Target> {
        let Some(name) = name else {
            let first = PRESETS.iter().find(|it| self.find(&it.key()).is_some());
            return Ok(self.preset(first.unwrap_or(&PRESETS[0]), model));
        };
        if let Some(preset) = PRESETS.iter().find(|it| it.name == name) {
            return Ok(self.preset(preset, model));
        }
        let mut ids = [name].into_iter().chain(name.strip_prefix("model."));
        if let Some(id) = ids.find(|id| self.profiles.contains_key(*id)) {
            return self.profile(id, model);
        }
        let names = self.names();
        let hint = suggestion(name, names.iter().map(String::as_str))
            .unwrap_or_else(|| format!("Choose from {}.", names.join(", ")));
        Err(Failure::system(format!("there is no provider `{name}`"), hint))
    }

    fn is_alias(&self, name: &str) -> bool {
        self.setup.resources.aliases.contains_key(name)
            || ["strong", "fast", "inherit", "default", ""].contains(&name)
            || family(name).is_some()
    }

    /// What `name` stands for in a format. That may be one of Claude Code's names.
    fn expand<'b>(&'b self, name: &'b str, format: Format) -> Option<&'b str> {
        match self.setup.resources.aliases.get(name) {
            Some(entries) => entries[format as usize].as_deref(),
            None => Some(name).filter(|name| !self.is_alias(name) || family(name).is_some()),
        }
    }

    /// The model that the settings give this provider.
    fn saved_model(&self, provider: &str) -> Option<String> {
        let saved = self.setup.saved_options();
        saved.model.filter(|_| saved.provider.is_some_and(|it| it == provider))
    }

    fn preset(&self, preset: &'static Preset, model: Option<&str>) -> Target {
        let format = preset.format();
        let id = |name: &str| {
            let name = self.expand(name, format)?;
            let own = |id| (format == Format::Anthropic).then_some(id);
            family(name).map_or(Some(name), own).map(str::to_owned)
        };
        let model = model.and_then(id).or_else(|| id(&self.saved_model(preset.name)?));
        let model = model.or_else(|| preset.model.map(str::to_owned));
        let (name, key) = (preset.name.to_owned(), preset.key());
        Target { name, model, format, key, kind: Kind::Preset(preset) }
    }

    /// `id` is one of `self.profiles`.
    fn profile(&self, id: &str, asked: Option<&str>) -> Found<Target> {
        let (profile, is_own) = &self.profiles[id];
        let mut served: Vec<(&str, Format)> = Vec::new();
        for model in &profile.models {
            let all = [(Protocol::Anthropic, Format::Anthropic), (Protocol::Chat, Format::Chat)];
            let spoken = all.iter().filter(|(protocol, _)| model.protocols.contains(protocol));
            served.extend(spoken.map(|(_, format)| (model.id.as_str(), *format)));
        }
        let pick = |asked: &str| {
            served.iter().copied().find(|(id, format)| {
                self.expand(asked, *format)
                    .is_some_and(|it| it == *id || (family(it).is_some() && id.contains(it)))
            })
        };
        let name = profile_name(id);
        let Some(&first) = served.first() else {
            let message =
                format!("the profile `{id}` speaks neither anthropic nor openai-chat-completions");
            return Err(Failure::system(message, "Choose another with --provider."));
        };
        if let Some(asked) = asked.filter(|it| !self.is_alias(it) && pick(it).is_none()) {
            let mut ids: Vec<&str> = served.iter().map(|(id, _)| *id).collect();
            ids.dedup();
            let message =
                format!("the profile `{id}` has no model `{asked}` that the agent can use");
            return Err(Failure::system(message, format!("Choose from {}.", ids.join(", "))));
        }
        let (model, format) =
            asked.and_then(pick).or_else(|| pick(&self.saved_model(&name)?)).unwrap_or(first);
        let url = format!("{}/v1", profile.base_url);
        let kind = Kind::Profile { id: id.to_owned(), url, is_own: *is_own };
        let key = teamai_core::Catalog::key_name(id, profile);
        Ok(Target { name, model: Some(model.to_owned()), format, key, kind })
    }

    fn access(&self, target: Target) -> ModelAccess {
        let no_model = || target.model.is_none().then(|| target.needs_model());
        ModelAccess {
            obstacle: self.route(&target).err().or_else(no_model),
            key_source: self.find(&target.key).map(|(_, source)| source),
            key_variable: matches!(target.kind, Kind::Preset(_)).then_some(target.key),
            provider: target.name,
            model: target.model,
        }
    }

    fn preset_url(&self, preset: &Preset, variable: &str) -> Found<String> {
        if let Some(url) = self.setting(variable)? {
            return Ok(url);
        }
        let mut url = preset.url.to_owned();
        for name in preset.url.split(['{', '}']).skip(1).step_by(2) {
            let hint = format!("Set it, or give the whole address in {variable}.");
            let unfit = |why| Failure::system(format!("{name} {why}"), &hint);
            let value = self.setting(name)?.ok_or_else(|| unfit("is not set"))?;
            if !value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
                return Err(unfit("holds more than letters, digits, `-` and `_`"));
            }
            url = url.replace(&format!("{{{name}}}"), &value);
        }
        Ok(url)
    }

    /// The key, and what to check if it is refused.
    fn key(&self, target: &Target, is_needed: bool) -> Found<(Option<String>, String)> {
        let store = format!("`teamai run --setup --provider {} --write-env`", target.name);
        let mut label = target.key.clone();
        let mut advice = format!("Export it, or store it with {store}.");
        if let Kind::Profile { id, .. } = &target.kind {
            label = format!("the key of the profile `{id}`");
            advice = format!("Run `teamai models configure {id}`, or {store}.");
        }
        let missing = |why: &str, hint: &str| Failure::permission(format!("{label} {why}"), hint);
        let Some((key, source)) = self.find(&target.key) else {
            let mut stores = self.team.iter().chain([&self.global]);
            return match stores.find_map(|it| it.kept(&target.key)) {
                _ if !is_needed => Ok((None, format!("{label}, which is not set"))),
                Some(SecretStorage::Keychain) => {
                    Err(missing("cannot be read from your keychain", "Unlock the keychain."))
                }
                Some(SecretStorage::Variable(name)) => {
                    Err(missing(&format!("is read from {name}, which is not set"), "Export it."))
                }
                _ => Err(missing("is not set", &advice)),
            };
        };
        self.setup.redactor.learn(&key);
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let why = "holds a space or another character that no key has";
            return Err(missing(why, "Set it to the key alone."));
        }
        Ok((Some(key), format!("{label}, which comes from {source}")))
    }

    pub(super) fn route(&self, target: &Target) -> Found<Route> {
        let (base, url_advice, needs_key) = match &target.kind {
            Kind::Preset(preset) => {
                let variable = format!("{}_BASE_URL", preset.prefix);
                // A missing key is the likelier fault, so it is named first.
                self.key(target, preset.needs_key())?;
                (self.preset_url(preset, &variable)?, variable, preset.needs_key())
            }
            Kind::Profile { id, url, .. } => {
                let is_local = Url::parse(url).is_ok_and(|url| is_loopback(&url));
                (url.clone(), format!("the base_url of the profile `{id}`"), !is_local)
            }
        };
        let no_url = || {
            let message = format!("{url_advice} is not an http or https address");
            Failure::system(message, "Write it as in https://example.com/v1.")
        };
        let url = endpoint_url(&base, target.format).ok_or_else(no_url)?;
        let (origin, is_local) = (url.origin().ascii_serialization(), is_loopback(&url));
        let is_shared = matches!(target.kind, Kind::Profile { is_own: false, .. });
        if is_shared && url.scheme() == "http" && !is_local {
            let hint = "Ask the team for an https address, or add a profile of your own with `teamai models add`.";
            let message = format!("{origin} uses plain http, which would expose your key");
            return Err(Failure::permission(message, hint));
        }
        let (key, key_advice) = self.key(target, needs_key)?;

        let mut headers = HeaderMap::from_iter(header("content-type", "application/json"));
        if target.format == Format::Anthropic {
            headers.extend(header("anthropic-version", anthropic::VERSION));
            headers.extend(key.as_ref().and_then(|key| header("x-api-key", key)));
        }
        // Gateways differ in which of the two they read.
        if target.format == Format::Chat || matches!(target.kind, Kind::Profile { .. }) {
            headers
                .extend(key.iter().flat_map(|it| header("authorization", &format!("Bearer {it}"))));
        }
        let mut secrets: Vec<String> =
            key.into_iter().chain(url.password().map(str::to_owned)).collect();
        if let Kind::Preset(preset) = target.kind {
            secrets.extend(self.add_headers(preset, &mut headers)?);
        }
        secrets.iter().for_each(|secret| self.setup.redactor.learn(secret));
        // A stand-in such as `x` would mask parts of words.
        secrets.retain(|secret| secret.len() > 3);

        let machine = &self.setup.machine;
        let is_teams = |name: &&str| {
            machine.variable(name).is_some_and(|now| self.exported(name) != Some(now))
        };
        let idle = machine.variable(IDLE_VARIABLE).map_or(Ok(IDLE_SECONDS), |it| it.trim().parse());
        let idle = idle.map_err(|_| {
            Failure::system(format!("{IDLE_VARIABLE} is not a number"), "Set it to whole seconds.")
        })?;
        Ok(Route {
            provider: target.name.clone(),
            uri: url.as_str().parse().map_err(|_| no_url())?,
            origin,
            headers,
            secrets,
            // A proxy would take the key off this machine, perhaps in the clear.
            may_use_proxy: !is_local && !PROXY_VARIABLES.iter().any(is_teams),
            idle: Duration::from_secs(idle.clamp(1, 86_400)),
            key_advice,
            url_advice,
        })
    }

    /// Gives the secrets among them. No message quotes the variable, which often holds a second key.
    fn add_headers(&self, preset: &Preset, headers: &mut HeaderMap) -> Found<Vec<String>> {
        let (variable, mut secrets) = (format!("{}_EXTRA_HEADERS", preset.prefix), Vec::new());
        let Some(text) = self.setting(&variable)? else { return Ok(secrets) };
        let bad = || {
            let message = format!("{variable} is not a JSON object of HTTP headers");
            Failure::system(message, r#"Write it as in {"X-Title": "ci"}."#)
        };
        let extra: BTreeMap<String, String> = serde_json::from_str(&text).map_err(|_| bad())?;
        for (name, text) in &extra {
            let (name, value) = header(name, text).ok_or_else(bad)?;
            let word = name.as_str();
            if is_secret_name(word) || word.contains("auth") || word.ends_with("key") {
                secrets.extend(text.split_whitespace().next_back().map(str::to_owned));
            }
            headers.insert(name, value);
        }
        Ok(secrets)
    }
}

fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    Some((name.parse().ok()?, value.parse().ok()?))
}

fn family(name: &str) -> Option<&'static str> {
    FAMILIES.iter().find(|(family, _)| *family == name).map(|(_, id)| *id)
}

/// A team cannot take a preset's name; such a profile goes by its address.
fn profile_name(id: &str) -> String {
    if PRESETS.iter().any(|it| it.name == id) { format!("model.{id}") } else { id.to_owned() }
}

fn endpoint_url(base: &str, format: Format) -> Option<Url> {
    let mut url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let path = url.path().trim_end_matches('/');
    let path = match format {
        Format::Anthropic => format!("{}/v1/messages", path.strip_suffix("/v1").unwrap_or(path)),
        Format::Chat => format!("{path}/chat/completions"),
    };
    url.set_path(&path);
    Some(url)
}

fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(crate::net::is_loopback)
}
