//! Calls to a forge's API: the token, redirects, pages, rate limits and retries.

mod comment;
mod request;

use std::cell::Cell;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;
use ureq::http::{HeaderMap, Method};
use url::{Host, Url};

use crate::{Error, ForgeKind, Repo, Result};

pub use self::comment::Posted;
pub use self::request::PullRequestState;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// All the waits of one client together, in seconds.
const PATIENCE: u64 = 180;
const ATTEMPTS: u32 = 3;
const REDIRECTS: usize = 5;
const PAGES: u32 = 200;
/// A page of a hundred comments, each as long as it may be, fits.
const BODY_LIMIT: u64 = 128 << 20;

const LATER: &str = "Run it again when the forge can be reached.";

/// One repo's API, with a token.
pub struct Forge<'a> {
    pub(crate) repo: &'a Repo,
    token: &'a str,
    agent: ureq::Agent,
    on_wait: &'a dyn Fn(&str),
    waited: Cell<u64>,
}

/// One response of the API.
pub(crate) struct Response {
    status: u16,
    headers: HeaderMap,
    /// `Null` for anything but JSON.
    pub(crate) body: Value,
}

impl<'a> Forge<'a> {
    /// Calls nothing yet. `on_wait` is told why, and for how long, before each wait.
    pub fn new(repo: &'a Repo, token: &'a str, on_wait: &'a dyn Fn(&str)) -> Result<Self> {
        let loopback = match repo.api.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        if repo.api.scheme() != "https" && !loopback {
            let message = format!("{} uses plain http, which would expose the token", repo.api);
            let help = "Set TEAMAI_FORGE_API_URL to the API's https address.";
            return Err(Error::failed(message, help));
        }
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) || token.is_empty() {
            let message = "the token holds a space or another character that no token has";
            return Err(Error::failed(message, "Set the variable to the token alone."));
        }
        // A proxy would take a token for loopback off this machine, perhaps in the clear.
        let config = crate::http::config(!loopback)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(CALL_TIMEOUT));
        Ok(Self { repo, token, agent: config.build().into(), on_wait, waited: Cell::new(0) })
    }

    /// Runs `work` again while the forge is unavailable. A write that seemed to fail may have
    /// happened, so `work` must look before it writes.
    pub(crate) fn retrying<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        for attempt in 1..ATTEMPTS {
            match work() {
                Err(Error::Unavailable(why)) if self.wait(attempt.into(), &why.to_string()) => {}
                result => return result,
            }
        }
        work()
    }

    /// Every item of a list.
    pub(crate) fn list(&self, url: &Url) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for page in 1..=PAGES {
            // Pages go by number. The address in `Link` may name another host, as it does
            // behind many a reverse proxy.
            let mut url = url.clone();
            url.query_pairs_mut().extend_pairs([("per_page", "100"), ("page", &page.to_string())]);
            let answer = self.call(Method::GET, &url, None)?;
            let more = answer.header("link").is_some_and(|link| link.contains("rel=\"next\""))
                || answer.header("x-next-page").is_some_and(|next| !next.is_empty());
            let Value::Array(some) = answer.body else { return Err(self.unexpected(&url)) };
            items.extend(some);
            if !more {
                return Ok(items);
            }
        }
        let message = format!("{url} has more than {PAGES} pages");
        Err(Error::failed(message, "Open a new pull request."))
    }

    /// One successful call. It waits out rate limits, since a call that met one did nothing.
    pub(crate) fn call(&self, method: Method, url: &Url, body: Option<&Value>) -> Result<Response> {
        let kind = self.repo.kind;
        let mut attempt = 1;
        let answer = loop {
            let answer = self.follow(&method, url, body)?;
            let Some(seconds) = answer.rate_limit() else { break answer };
            let why = format!("{kind}'s rate limit is reached");
            if attempt == ATTEMPTS || !self.wait(seconds, &why) {
                return Err(Error::failed(why, format!("Run it again in {seconds} s or later.")));
            }
            attempt += 1;
        };
        let reason = self.quote(&answer.reason());
        let said =
            format!("{kind} answered {method} {} with {}{reason}", url.path(), answer.status);
        let failed = |help| teamai_base::Error::failed(said, help);
        Err(match answer.status {
            200..=299 if answer.body.is_null() => self.unexpected(url),
            200..=299 => return Ok(answer),
            401 => failed("The token is wrong or has expired. Set a new one.").into(),
            403 => Error::Denied(failed("Use a token that may write to pull requests.")),
            404 => failed("Check the address, and that the token may see the repo.").into(),
            408 | 500..=599 => Error::Unavailable(failed(LATER)),
            _ => failed("See the forge's reason above.").into(),
        })
    }

    /// A renamed repo redirects. The token goes along only to the same scheme, host and port.
    fn follow(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Response> {
        let help = "Set TEAMAI_FORGE_API_URL to the address at which the API answers.";
        let mut at = url.clone();
        for _ in 0..=REDIRECTS {
            let answer = self.send(method, &at, body).map_err(|error| self.unreached(error))?;
            let is_redirect = matches!(answer.status, 301 | 302 | 307 | 308);
            let moved = answer.header("location").filter(|_| is_redirect);
            let Some(location) = moved else { return Ok(answer) };
            let elsewhere = format!("{url} redirects to another host, which gets no token");
            let to = at.join(location).ok().filter(|to| to.origin() == url.origin());
            at = to.ok_or_else(|| Error::failed(elsewhere, help))?;
        }
        Err(Error::failed(format!("{url} redirects without end"), help))
    }

    fn send(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
    ) -> Result<Response, ureq::Error> {
        let (scheme, accept) = match self.repo.kind {
            ForgeKind::GitHub => ("Bearer", "application/vnd.github+json"),
            ForgeKind::GitLab => ("Bearer", "application/json"),
            ForgeKind::Gitea => ("token", "application/json"),
        };
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(url.as_str())
            .header("authorization", format!("{scheme} {}", self.token))
            .header("accept", accept);
        let response = match body {
            Some(body) => {
                let request = request.header("content-type", "application/json");
                self.agent.run(request.body(body.to_string())?)
            }
            None => self.agent.run(request.body(())?),
        };
        let (head, body) = response?.into_parts();
        tracing::debug!(%method, path = url.path(), status = head.status.as_u16(), "call the forge");
        let bytes = body.into_with_config().limit(BODY_LIMIT).read_to_vec()?;
        let body = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body })
    }

    /// False, at once, if that would be too long.
    fn wait(&self, seconds: u64, why: &str) -> bool {
        let total = self.waited.get().saturating_add(seconds);
        if total > PATIENCE {
            return false;
        }
        self.waited.set(total);
        (self.on_wait)(&format!("{why}; trying again in {seconds} s"));
        std::thread::sleep(Duration::from_secs(seconds));
        true
    }

    fn unreached(&self, error: ureq::Error) -> Error {
        let why = error.to_string();
        let message = format!("cannot reach {}{}", self.repo.api, self.quote(&why));
        let add_ca =
            "Add the forge's CA to the system's store. On Linux, SSL_CERT_FILE may name it.";
        // rustls's verdict arrives wrapped in an I/O error.
        let failure = match why.contains("certificate") {
            true => Error::failed(message, add_ca),
            false => Error::Unavailable(teamai_base::Error::failed(message, LATER)),
        };
        // The message masks a token that the other side repeats, which a cause could not.
        let holds_token = format!("{why} {error:?}").contains(self.token);
        if holds_token { failure } else { failure.because(error) }
    }

    pub(crate) fn unexpected(&self, url: &Url) -> Error {
        let message = format!("{url} does not answer as {}'s API does", self.repo.kind);
        Error::failed(message, "Check `provider` in teamai.yaml, or set TEAMAI_FORGE_API_URL.")
    }

    /// Someone else's words, to end a message with. Some servers repeat a token that they refuse.
    fn quote(&self, text: &str) -> String {
        let text: String = text.replace(self.token, "****").chars().take(300).collect();
        if text.is_empty() { text } else { format!(": {text}") }
    }
}

impl Response {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn reason(&self) -> String {
        let mut reasons =
            ["message", "error_description", "error"].iter().map(|key| &self.body[key]);
        match reasons.find(|reason| !reason.is_null()) {
            Some(Value::String(text)) => text.clone(),
            other => other.map(Value::to_string).unwrap_or_default(),
        }
    }

    /// The seconds to wait, if this is a rate limit. GitHub sends those as 403 too.
    fn rate_limit(&self) -> Option<u64> {
        if !matches!(self.status, 403 | 429) {
            return None;
        }
        let number = |name: &str| self.header(name)?.parse::<u64>().ok();
        let until_reset = ["x-ratelimit", "ratelimit"].iter().find_map(|prefix| {
            number(&format!("{prefix}-remaining")).filter(|left| *left == 0)?;
            let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
            Some(number(&format!("{prefix}-reset"))?.saturating_sub(now).saturating_add(1))
        });
        // GitHub asks for a minute when a secondary limit names no time.
        let untimed = self.status == 429 || self.reason().to_lowercase().contains("rate limit");
        number("retry-after").or(until_reset).or(untimed.then_some(60))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], message: &str) -> Option<u64> {
        let header = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        let headers = headers.iter().map(header).collect();
        Response { status, headers, body: json!({"message": message}) }.rate_limit()
    }

    #[test]
    fn a_rate_limit_is_told_from_a_refusal() {
        let left = |count| [("x-ratelimit-remaining", count), ("x-ratelimit-reset", "5")];
        assert_eq!(wait(403, &left("9"), "Resource not accessible by integration"), None);
        assert_eq!(wait(200, &left("0"), ""), None);
        assert_eq!(wait(403, &left("0"), ""), Some(1));
        assert_eq!(wait(403, &left("9"), "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(429, &[("retry-after", "7")], ""), Some(7));
        assert_eq!(wait(429, &[("retry-after", "soon")], ""), Some(60));
    }

    #[test]
    fn plain_http_is_for_loopback_alone() {
        let accepted = |api: &str| {
            let repo =
                Repo { kind: ForgeKind::Gitea, api: api.parse().unwrap(), path: "a/b".into() };
            Forge::new(&repo, "token", &|_| {}).is_ok()
        };
        assert!(
            ["http://127.0.0.1:1", "http://[::1]", "https://x.example"].into_iter().all(accepted)
        );
        assert!(!["http://x.example", "http://localhost.example"].into_iter().any(accepted));
    }
}
