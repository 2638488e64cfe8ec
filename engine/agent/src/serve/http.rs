//! Serves Streamable HTTP. rmcp keeps the sessions and checks `Host`; the other guards are here.

use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use teamai_base::access::create_file;
use teamai_base::disk::save_private;
use teamai_base::runs::random_hex;
use teamai_base::{Error, Machine, Result, TICK};
use url::Url;

use super::handler::Handler;
use crate::Setup;
use crate::net::is_loopback;

/// Few clients start a session again by themselves, so an idle one lasts long.
const IDLE: Duration = Duration::from_secs(24 * 60 * 60);

type Service = StreamableHttpService<Handler, LocalSessionManager>;
type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// Where to listen, and whom to let in.
#[derive(Clone, Default)]
pub struct Http {
    pub host: String,
    /// 0 takes any that is free.
    pub port: u16,
    /// The Bearer token that every request must carry. Without one, it is that in [`Http::token_file`].
    pub token: Option<String>,
    /// The web origins that may make requests.
    pub origins: Vec<String>,
}

pub(super) struct Bound {
    listener: TcpListener,
    pub(super) address: SocketAddr,
    guard: Guard,
}

impl Http {
    /// Holds the token that teamai made, and only the member can read it.
    pub fn token_file(machine: &Machine) -> PathBuf {
        machine.data().join("mcp-token")
    }

    pub(super) fn bind(&self, setup: &Setup) -> Result<Bound> {
        let (host, port) = (self.host.trim_matches(['[', ']']), self.port);
        let token = match &self.token {
            Some(token) if token.is_empty() || !token.bytes().all(|it| it.is_ascii_graphic()) => {
                let help =
                    "Use ASCII letters, digits and punctuation, as `openssl rand -hex 32` gives.";
                let message = "the token is empty, or cannot be sent in a header";
                return Err(Error::refused(message, help));
            }
            Some(token) => token.clone(),
            None if is_loopback(host) => {
                let file = Self::token_file(&setup.machine);
                own_token(&file).map_err(Error::io("write", &file))?
            }
            None => {
                let message =
                    format!("{host} is not a loopback address, so serving there needs a token");
                let help = "Set TEAMAI_MCP_TOKEN or give --auth-token, or leave out --host.";
                return Err(Error::refused(message, help));
            }
        };
        setup.redactor.learn(&token);
        let origins = self.origins.iter().map(|text| {
            let help = "Give a scheme, a host and any port, as in http://localhost:6274.";
            origin(text).ok_or_else(|| Error::refused(format!("`{text}` is not an origin"), help))
        });
        let origins = origins.collect::<Result<_, _>>()?;
        let failed = |error: io::Error| {
            let help = "Choose another with --port; 0 takes any that is free.";
            Error::caused(format!("cannot listen on {host}, port {port}"), error, help)
        };
        let name = if host == "localhost" { "127.0.0.1" } else { host };
        let listener = TcpListener::bind((name, port)).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Bound { listener, address, guard: Guard { token, origins } })
    }
}

/// It lasts, so that a client is set up once. One that others could have read is replaced.
fn own_token(file: &Path) -> io::Result<String> {
    let kept = || {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
            return None;
        }
        let token = fs::read_to_string(file).ok()?.trim().to_owned();
        (token.len() >= 32 && token.bytes().all(|byte| byte.is_ascii_graphic())).then_some(token)
    };
    if let Some(token) = kept() {
        return Ok(token);
    }
    let token = random_hex() + &random_hex();
    let line = format!("{token}\n");
    if create_file(file, line.as_bytes(), 0o600)? {
        return Ok(token);
    }
    // Another server may have started at the same moment.
    kept().map_or_else(|| save_private(file, line.as_bytes()).map(|()| token), Ok)
}

/// As a browser sends it.
fn origin(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(|url| url.has_host() && url.path().len() <= 1)?;
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    Some(format!("{}://{host}", url.scheme()))
}

impl Bound {
    pub(super) async fn serve(self, handler: Handler) -> io::Result<()> {
        let mut config = StreamableHttpServerConfig::default();
        match self.address.ip().is_loopback() {
            true => config.allowed_hosts.push(self.address.ip().to_string()),
            // Its names cannot be known here, and the token stops a page that rebinds one.
            false => config.allowed_hosts.clear(),
        }
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE);
        // Clients of the older revisions stumble over the empty event that announces this.
        (config.sse_retry, sessions.session_config.sse_retry) = (None, None);
        let service =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(sessions), config);
        let guard = Arc::new(self.guard);

        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        loop {
            // Such a fault passes: a client has hung up, or too many files are open.
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(TICK).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let (guard, service) = (guard.clone(), service.clone());
            let answer = service_fn(move |request| guard.clone().answer(service.clone(), request));
            let server = hyper::server::conn::http1::Builder::new();
            tokio::spawn(server.serve_connection(TokioIo::new(stream), answer));
        }
    }
}

/// Whom the server lets in.
struct Guard {
    token: String,
    origins: Vec<String>,
}

impl Guard {
    async fn answer(
        self: Arc<Self>,
        service: Service,
        request: Request<Incoming>,
    ) -> Result<Response, Infallible> {
        let origin = request.headers().get(header::ORIGIN).cloned();
        let fixed = HeaderValue::from_static;
        let is_listed = |origin: &HeaderValue| self.origins.iter().any(|it| it == origin);
        if !origin.as_ref().is_none_or(is_listed) {
            let text = "This origin is not listed with --allowed-origin.\n";
            return Ok(plain(StatusCode::FORBIDDEN, text));
        }
        let mut response = if request.uri().path() != "/mcp" {
            plain(StatusCode::NOT_FOUND, "The server is at /mcp.\n")
        } else if request.method() == Method::OPTIONS && origin.is_some() {
            // A browser asks this first, and without the token.
            plain(StatusCode::NO_CONTENT, "")
        } else if !self.admits(request.headers().get(header::AUTHORIZATION)) {
            let text = "Send the token as `Authorization: Bearer TOKEN`.\n";
            let mut response = plain(StatusCode::UNAUTHORIZED, text);
            response.headers_mut().insert(header::WWW_AUTHENTICATE, fixed("Bearer"));
            response
        } else {
            service.handle(request).await
        };
        if let Some(origin) = origin {
            let sent =
                "authorization, content-type, last-event-id, mcp-protocol-version, mcp-session-id";
            response.headers_mut().extend([
                (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
                (header::ACCESS_CONTROL_ALLOW_METHODS, fixed("GET, POST, DELETE")),
                (header::ACCESS_CONTROL_ALLOW_HEADERS, fixed(sent)),
                (header::ACCESS_CONTROL_EXPOSE_HEADERS, fixed("mcp-session-id")),
                (header::VARY, fixed("origin")),
            ]);
        }
        Ok(response)
    }

    fn admits(&self, header: Option<&HeaderValue>) -> bool {
        let parts = header.and_then(|header| header.to_str().ok()?.split_once(' '));
        let bearer = parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let Some((_, given)) = bearer else { return false };
        // Digests, compared to the end: the time tells nothing of the token, not even its length.
        let [given, own] = [given.trim(), self.token.as_str()].map(Sha256::digest);
        given.iter().zip(own.iter()).fold(0, |differences, (a, b)| differences | (a ^ b)) == 0
    }
}

fn plain(status: StatusCode, text: &'static str) -> Response {
    let mut response = Response::new(Full::new(Bytes::from_static(text.as_bytes())).boxed());
    *response.status_mut() = status;
    response
}
