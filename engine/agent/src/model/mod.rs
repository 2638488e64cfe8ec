//! Talks to models.
//!
//! `access` finds a provider's address and key, `http` carries one request, and `anthropic` and
//! `chat` are the two wire formats.

mod access;
mod anthropic;
mod chat;
mod error;
mod http;
mod presets;

use std::time::Duration;

use serde_json::{Value, json};
use teamai_base::json::{items, text};
use teamai_base::runs::random_hex;
use teamai_base::{Cancel, Result};

use self::error::RequestError;
use self::http::Route;
use self::presets::Rates;
use crate::conversation::{Call, Message, Turn, tokens};
use crate::spec::Spec;
use crate::{Failure, Options, Setup};

pub use self::access::ModelAccess;

const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// Rather than wait longer, the run stops, to be resumed.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A model, where to reach it, and its key.
pub(crate) struct Endpoint {
    pub(crate) provider: String,
    pub(crate) model: String,
    /// In tokens, if known.
    pub(crate) window: Option<u64>,
    /// The most tokens to ask for.
    output: Option<u64>,
    rates: Option<Rates>,
    format: Format,
    route: Result<Route, Failure>,
}

/// In the order of an alias's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Anthropic,
    Chat,
}

/// Puts one answer together.
trait ReplyBuilder {
    /// Takes one event of a stream. True if it is the last.
    fn event(&mut self, event: &Value, show: &mut dyn FnMut(&str)) -> bool;

    /// Takes an answer that was not streamed. False if it is none.
    fn whole(&mut self, body: &Value, show: &mut dyn FnMut(&str)) -> bool;

    /// `ended` is whether the server said that it was done. `wire` names the turn's wire form.
    fn finish(self: Box<Self>, ended: bool, wire: String) -> Result<Reply, RequestError>;
}

pub(crate) struct ModelRequest<'a> {
    pub(crate) system: &'a str,
    pub(crate) messages: &'a [Message],
    pub(crate) tools: &'a [Spec],
}

pub(crate) struct Reply {
    pub(crate) turn: Turn,
    pub(crate) stop: Stop,
    /// Estimated if the server gives none.
    pub(crate) usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It has answered, or wants its calls made.
    Done,
    /// It ran out of room for its answer.
    Length,
    /// It wants to be asked again, with this turn added.
    Pause,
    Refusal,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// All of the request, cached or not.
    pub(crate) input: u64,
    pub(crate) cached: u64,
    pub(crate) output: u64,
}

pub(crate) enum Progress<'a> {
    /// It may be empty.
    Text(&'a str),
    /// The text so far is void, and the request goes out again, for this reason.
    Retrying(&'a str),
}

/// Why a model gave no reply.
pub(crate) enum ModelError {
    /// The request does not fit the model's window.
    Overflow(String),
    Cancelled,
    /// After any retries.
    Failed(Failure),
}

impl Endpoint {
    /// From `options.provider` and `options.model`, which may be an alias. It sends nothing, and a
    /// missing key does not fail it. The key is taught to `setup.redactor`.
    pub(crate) fn resolve(setup: &Setup, options: &Options) -> Result<Self, Failure> {
        let values = access::Values::of(setup)?;
        let target = values.target(options.provider.as_deref(), options.model.as_deref())?;
        let model = target.model.clone().ok_or_else(|| target.needs_model())?;
        let (known, settings) = (presets::known(&model), &setup.settings);
        let window = settings.context_window.filter(|it| *it > 0).or(known.map(|it| it.window));
        let usual =
            known.map(|_| presets::OUTPUT).or((target.format == Format::Anthropic).then_some(8192));
        // Some servers count the room for the answer against the window.
        let usual = usual.map(|most| most.min(window.map_or(most, |window| window.div_ceil(4))));
        let rates = settings.price.map(|price| Rates::flat(price.input, price.output));
        Ok(Self {
            route: values.route(&target),
            provider: target.name,
            model,
            window,
            output: settings.max_output_tokens.filter(|it| *it > 0).or(usual),
            rates: rates.or(known.map(|it| it.rates)),
            format: target.format,
        })
    }

    /// What keeps a request from being sent, such as a missing key.
    pub(crate) fn obstacle(&self) -> Option<Failure> {
        self.route.as_ref().err().cloned()
    }

    /// `None` if the price is unknown.
    pub(crate) fn cost_cents(&self, usage: &Usage) -> Option<f64> {
        self.rates.map(|rates| rates.cents(usage))
    }

    pub(crate) fn complete(
        &self,
        request: &ModelRequest<'_>,
        watch: &mut dyn FnMut(Progress<'_>),
        cancel: &Cancel,
    ) -> Result<Reply, ModelError> {
        tracing::debug!(provider = self.provider, model = self.model, "call the model");
        let route = self.route.as_ref().map_err(|failure| ModelError::Failed(failure.clone()))?;
        let body = match self.format {
            Format::Anthropic => anthropic::body(self, request),
            Format::Chat => chat::body(self, request),
        };
        let (body, mut retries) = (body.to_string(), 0);
        loop {
            let mut builder: Box<dyn ReplyBuilder> = match self.format {
                Format::Anthropic => Box::<anthropic::Answer>::default(),
                Format::Chat => Box::<chat::Answer>::default(),
            };
            let mut show = |text: &str| watch(Progress::Text(text));
            let ended = route.exchange(&body, &mut *builder, &mut show, cancel);
            let (why, asked) = match ended.and_then(|it| builder.finish(it, self.wire_name())) {
                Ok(reply) => return Ok(with_usage(reply, &body)),
                Err(RequestError::Final(fault)) => return Err(fault),
                Err(RequestError::Passing { why, wait }) => (why, wait),
            };
            let give_up = |why, hint| Err(ModelError::Failed(Failure::transient(why, hint)));
            if let Some(wait) = asked.filter(|wait| *wait > LONGEST_WAIT) {
                let seconds = wait.as_secs();
                let hint = format!("It asks for a wait of {seconds} s. Resume the run after that.");
                return give_up(why, hint);
            }
            if retries == RETRIES {
                let hint = format!("Check that {} is up, and resume the run.", route.origin);
                return give_up(format!("{why} (tried {} times)", RETRIES + 1), hint);
            }
            let jitter = 1.0 - f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 1024.0;
            let wait = asked.unwrap_or_else(|| (FIRST_WAIT * 2_u32.pow(retries)).mul_f64(jitter));
            watch(Progress::Retrying(&format!("{why}; waiting {:.1} s", wait.as_secs_f64())));
            if !cancel.sleep(wait) {
                return Err(ModelError::Cancelled);
            }
            retries += 1;
        }
    }

    /// With the provider, since one refuses another's signatures and extra fields.
    fn wire_name(&self) -> String {
        format!("{}/{}", ["anthropic", "chat"][self.format as usize], self.provider)
    }

    /// The turn as this provider sent it, if it did.
    fn wire<'a>(&self, turn: &'a Turn) -> Option<&'a Value> {
        turn.wire.as_ref().filter(|(name, _)| *name == self.wire_name()).map(|(_, value)| value)
    }
}

/// The model and the mode that a run with these options would have.
pub fn describe(setup: &Setup, asked: &Options) -> Result<String> {
    let (options, _) = setup.resolve_options(asked)?;
    let model = match Endpoint::resolve(setup, &options) {
        Ok(endpoint) => format!("{} at {}", endpoint.model, endpoint.provider),
        Err(failure) => format!("No model ({})", failure.message),
    };
    let (mode, cap) = (options.mode.unwrap_or_default(), asked.mode > options.mode);
    Ok(format!("{model}, mode {mode}{}", if cap { " (the team's highest)" } else { "" }))
}

/// The model that a run with these options would call, and its price in US cents for one request.
/// `tokens` are all that is sent, the cached part of that, and what is received.
pub fn quote(setup: &Setup, asked: &Options, tokens: [u64; 3]) -> Option<(String, Option<f64>)> {
    let endpoint = Endpoint::resolve(setup, &setup.resolve_options(asked).ok()?.0).ok()?;
    let cents = endpoint.cost_cents(&usage(tokens));
    Some((endpoint.model, cents))
}

/// The same price for a model by its id, if teamai knows it.
pub fn list_price(model: &str, tokens: [u64; 3]) -> Option<f64> {
    presets::known(model).map(|known| known.rates.cents(&usage(tokens)))
}

/// The variables that hold the keys of the providers that need no profile.
pub(crate) fn key_variables() -> impl Iterator<Item = String> {
    presets::PRESETS.iter().map(presets::Preset::key)
}

fn usage([input, cached, output]: [u64; 3]) -> Usage {
    Usage { input, cached: cached.min(input), output }
}

/// Estimates what the server has not counted.
fn with_usage(mut reply: Reply, request: &str) -> Reply {
    let usage = &mut reply.usage;
    if usage.input == 0 {
        usage.input = tokens(request);
    }
    if usage.output == 0 {
        let calls = reply.turn.calls.iter();
        let calls = calls.map(|call| tokens(&call.name) + tokens(&call.input.to_string()));
        usage.output = tokens(&reply.turn.text) + calls.sum::<u64>();
    }
    usage.cached = usage.cached.min(usage.input);
    reply
}

/// A call from its parts as they arrived. Whatever they were, it is fit to be sent back.
fn call(id: &str, name: &str, arguments: &str, is_cut: bool) -> Call {
    let input = match serde_json::from_str(arguments) {
        _ if is_cut => {
            Err("it was cut off before its end. Make it again, in smaller parts.".into())
        }
        _ if name.is_empty() => Err("it names no tool.".to_owned()),
        _ if arguments.trim().is_empty() => Ok(json!({})),
        Ok(input @ Value::Object(_)) => Ok(input),
        Ok(_) => Err("its arguments are not a JSON object.".to_owned()),
        Err(error) => Err(format!("its arguments are not valid JSON ({error}).")),
    };
    Call {
        id: if id.is_empty() { format!("call_{}", random_hex()) } else { id.to_owned() },
        name: if name.is_empty() { "unnamed" } else { name }.to_owned(),
        fault: input.as_ref().err().cloned(),
        input: input.unwrap_or_else(|_| json!({})),
    }
}

fn append(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        _ => *value = more.into(),
    }
}
