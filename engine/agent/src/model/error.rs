//! Classifies a failed request to a model, and decides whether to retry it.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::HeaderMap;

use super::http::Route;
use super::{ModelError, text};
use crate::Failure;
use crate::net::header;

/// Codes and words, in lower case, with which servers say that a request is too long.
const OVERFLOWS: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "request_too_large",
    "context length",
    "context limit",
    "context size",
    "context window",
    "input token count",
    "input is too long",
    "maximum prompt length",
    "prompt is too long",
];

/// The status that goes with an error's type, for errors inside a stream.
const STATUSES: [(&str, u16); 7] = [
    ("invalid_request", 400),
    ("authentication", 401),
    ("billing", 402),
    ("permission", 403),
    ("not_found", 404),
    ("request_too_large", 413),
    ("rate_limit", 429),
];

/// Why one request to a model failed.
pub(super) enum RequestError {
    /// Another try may work, after the wait that the server asks for.
    Passing {
        why: String,
        wait: Option<Duration>,
    },
    Final(ModelError),
}

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        Self::Final(ModelError::Failed(failure))
    }
}

impl RequestError {
    pub(super) fn passing(why: impl Into<String>) -> Self {
        Self::Passing { why: why.into(), wait: None }
    }

    pub(super) fn cut() -> Self {
        Self::passing("the model's answer broke off")
    }

    /// Without a `status`, the error came in an answer that had begun well.
    pub(super) fn refusal(
        route: &Route,
        status: Option<u16>,
        headers: &HeaderMap,
        body: &Value,
    ) -> Self {
        // Gemini and Cloudflare wrap theirs in lists.
        let places = [&body["error"], &body[0]["error"], &body["errors"][0], &body["detail"]];
        let error = places.into_iter().find(|it| !it.is_null()).unwrap_or(body);
        let said = error["message"].as_str().or(error.as_str());
        let said = said.map_or_else(|| error.to_string(), str::to_owned);
        let kind = format!("{} {}", text(&error["type"]), text(&error["code"]));
        let code = status.unwrap_or_else(|| {
            let given = error["code"].as_u64().and_then(|it| u16::try_from(it).ok());
            let named =
                STATUSES.iter().find(|(name, _)| kind.contains(name)).map(|(_, code)| *code);
            given.filter(|it| (400..600).contains(it)).or(named).unwrap_or(500)
        });
        let shown = status.map_or_else(|| "an error".to_owned(), |it| it.to_string());
        let why = format!("{} answered with {shown}{}", route.provider, route.quote(&said));

        let words = format!("{kind} {said}").to_lowercase();
        if code == 413
            || (matches!(code, 400 | 422 | 500) && OVERFLOWS.iter().any(|it| words.contains(it)))
        {
            return Self::Final(ModelError::Overflow(why));
        }
        if code == 402 || kind.contains("insufficient_quota") {
            let hint = "Add credit to the account, then resume the run.";
            return Failure::permission(why, hint).into();
        }
        let is_passing = matches!(code, 408 | 409 | 429 | 500..);
        let advice = header(headers, "x-should-retry").and_then(|it| it.parse::<bool>().ok());
        if advice.unwrap_or(is_passing) {
            return Self::Passing { why, wait: asked_wait(headers) };
        }
        let (key, url) = (&route.key_advice, &route.url_advice);
        let account = "Check that the account may use this model";
        Self::from(match code {
            _ if is_passing => Failure::transient(why, "Resume the run later."),
            401 => Failure::permission(why, format!("Check {key}.")),
            403 => Failure::permission(why, format!("{account}, and {key}.")),
            404 | 405 => Failure::system(why, format!("Check --model, and {url}.")),
            _ => Failure::system(why, "Check that the model exists and can call tools."),
        })
    }
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str, unit: f64| {
        let count = header(headers, name)?.parse::<f64>().ok().filter(|it| *it >= 0.0)?;
        Some(Duration::try_from_secs_f64(count * unit).unwrap_or(Duration::MAX))
    };
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
