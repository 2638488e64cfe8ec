//! The providers that need no profile, and what is known of their models.

use super::{Format, Usage};

pub(super) struct Preset {
    pub(super) name: &'static str,
    /// Starts the names of its variables.
    pub(super) prefix: &'static str,
    /// `{NAME}` stands for that variable.
    pub(super) url: &'static str,
    pub(super) model: Option<&'static str>,
}

#[rustfmt::skip]
pub(super) static PRESETS: [Preset; 13] = [
    Preset { name: "claude", prefix: "ANTHROPIC", url: "https://api.anthropic.com/v1", model: Some("claude-sonnet-5-5") },
    Preset { name: "gpt", prefix: "OPENAI", url: "https://api.openai.com/v1", model: Some("gpt-5.4") },
    Preset { name: "gemini", prefix: "GEMINI", url: "https://generativelanguage.googleapis.com/v1beta/openai", model: Some("gemini-3.8-flash") },
    Preset { name: "openrouter", prefix: "OPENROUTER", url: "https://openrouter.ai/api/v1", model: Some("moonshotai/kimi-k2.6") },
    Preset { name: "ollama", prefix: "OLLAMA", url: "http://localhost:11434/v1", model: None },
    Preset { name: "vllm", prefix: "VLLM", url: "http://localhost:8000/v1", model: None },
    Preset { name: "opencodezen", prefix: "OPENCODEZEN", url: "https://opencode.ai/zen/v1", model: Some("kimi-k2.6") },
    Preset { name: "opencodezen-go", prefix: "OPENCODEZEN", url: "https://opencode.ai/zen/go/v1", model: Some("kimi-k2.7-code") },
    Preset { name: "mistral", prefix: "MISTRAL", url: "https://api.mistral.ai/v1", model: Some("mistral-medium-latest") },
    Preset { name: "deepseek", prefix: "DEEPSEEK", url: "https://api.deepseek.com/v1", model: Some("deepseek-v4-pro") },
    Preset { name: "grok", prefix: "XAI", url: "https://api.x.ai/v1", model: Some("grok-4.7") },
    Preset { name: "workers-ai", prefix: "WORKERS_AI", url: "https://api.cloudflare.com/client/v4/accounts/{CLOUDFLARE_ACCOUNT_ID}/ai/v1", model: Some("@cf/moonshotai/kimi-k2.7-code") },
    Preset { name: "aigateway", prefix: "AIGATEWAY", url: "https://gateway.ai.cloudflare.com/v1/{CLOUDFLARE_ACCOUNT_ID}/{CLOUDFLARE_GATEWAY_ID}/compat", model: Some("dynamic/default") },
];

/// Claude Code's names for models, which agents are often written with.
pub(super) const FAMILIES: [(&str, &str); 3] =
    [("sonnet", "claude-sonnet-5-5"), ("opus", "claude-opus-5-5"), ("haiku", "claude-haiku-5-5")];

impl Preset {
    pub(super) fn format(&self) -> Format {
        if self.name == "claude" { Format::Anthropic } else { Format::Chat }
    }

    pub(super) fn key(&self) -> String {
        match self.url.contains("CLOUDFLARE") {
            true => "CLOUDFLARE_API_TOKEN".to_owned(),
            false => format!("{}_API_KEY", self.prefix),
        }
    }

    /// A server on the member's machine may do without.
    pub(super) fn needs_key(&self) -> bool {
        self.url.starts_with("https:")
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy)]
pub(super) struct Rates {
    input: f64,
    cached: f64,
    output: f64,
    long: Surcharge,
}

/// Above this many input tokens, input and output cost so many times as much.
type Surcharge = (u64, f64, f64);

const NEVER: Surcharge = (u64::MAX, 1.0, 1.0);

impl Rates {
    pub(super) fn flat(input: f64, output: f64) -> Self {
        // A negative price would lift the cost limit.
        Self { input: input.max(0.0), cached: input.max(0.0), output: output.max(0.0), long: NEVER }
    }

    pub(super) fn cents(&self, usage: &Usage) -> f64 {
        let (_, on_input, on_output) = if usage.input > self.long.0 { self.long } else { NEVER };
        let input = usage.input.saturating_sub(usage.cached) as f64 * self.input
            + usage.cached as f64 * self.cached;
        (input * on_input + usage.output as f64 * self.output * on_output) / 10_000.0
    }
}

/// How many tokens to ask for at most. Every model here allows it.
pub(super) const OUTPUT: u64 = 32_000;

/// A model whose size and price teamai knows.
pub(super) struct Known {
    id: &'static str,
    /// The most input, in tokens.
    pub(super) window: u64,
    pub(super) rates: Rates,
}

const fn model(id: &'static str, window: u64, prices: [f64; 3], long: Surcharge) -> Known {
    let [input, cached, output] = prices;
    Known { id, window, rates: Rates { input, cached, output, long } }
}

/// From the catalogue of models.dev, as OpenCode ships it. Where writing to the cache costs extra,
/// that is the price of input, since nearly all new input is written to it.
#[rustfmt::skip]
static MODELS: [Known; 25] = [
    model("claude-fable-5-1", 1_000_000, [12.5, 0.25, 50.0], NEVER),
    model("claude-opus-5-5", 1_000_000, [5.0, 0.2, 20.0], NEVER),
    model("claude-opus-5", 1_000_000, [6.25, 0.5, 25.0], NEVER),
    model("claude-opus-4-8", 1_000_000, [6.25, 0.5, 25.0], NEVER),
    model("claude-opus-4-7", 1_000_000, [6.25, 0.5, 25.0], NEVER),
    model("claude-opus-4-6", 1_000_000, [6.25, 0.5, 25.0], NEVER),
    model("claude-sonnet-5-5", 1_000_000, [2.5, 0.1, 10.0], NEVER),
    model("claude-sonnet-5", 1_000_000, [2.5, 0.2, 10.0], NEVER),
    model("claude-sonnet-4-6", 1_000_000, [3.75, 0.3, 15.0], NEVER),
    model("claude-sonnet-4-5", 200_000, [3.75, 0.3, 15.0], NEVER),
    model("claude-haiku-5-5", 1_000_000, [0.125, 0.01, 0.5], (100_000, 5.0, 5.0)),
    model("claude-haiku-4-5", 200_000, [1.25, 0.1, 5.0], NEVER),
    model("gpt-5.5", 922_000, [5.0, 0.5, 30.0], (272_000, 2.0, 1.5)),
    model("gpt-5.4", 922_000, [2.5, 0.25, 15.0], (272_000, 2.0, 1.5)),
    model("gpt-5.4-mini", 272_000, [0.75, 0.075, 4.5], NEVER),
    model("gpt-5", 272_000, [1.25, 0.125, 10.0], NEVER),
    model("gpt-5-mini", 272_000, [0.25, 0.025, 2.0], NEVER),
    model("gemini-3.8-flash", 1_048_576, [0.75, 0.075, 3.75], NEVER),
    model("gemini-3.1-pro-preview", 1_048_576, [2.0, 0.2, 12.0], (200_000, 2.0, 1.5)),
    model("kimi-k2.6", 262_144, [0.95, 0.16, 4.0], NEVER),
    model("kimi-k2.7-code", 262_144, [0.95, 0.19, 4.0], NEVER),
    model("mistral-medium-latest", 262_144, [1.5, 0.15, 7.5], NEVER),
    model("deepseek-v4-pro", 1_000_000, [0.66, 0.022, 1.98], NEVER),
    model("deepseek-flash", 1_048_576, [0.15, 0.003, 0.6], NEVER),
    model("grok-4.7", 500_000, [2.0, 0.5, 6.0], (200_000, 2.0, 2.0)),
];

/// Also behind a router's prefix, and with a snapshot's date.
pub(super) fn known(id: &str) -> Option<&'static Known> {
    let id = id.rsplit('/').next()?;
    let is_of_date = |it: u8| it.is_ascii_digit() || it == b'-';
    let is_date = |it: &str| it.starts_with("-20") && it.len() >= 9 && it.bytes().all(is_of_date);
    let is_end = |rest: &str| rest.is_empty() || is_date(rest);
    MODELS.iter().find(|it| id.strip_prefix(it.id).is_some_and(is_end))
}
