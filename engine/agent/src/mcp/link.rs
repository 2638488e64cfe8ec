//! One connection to one of the team's servers.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ProtocolVersion, Tool,
};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use teamai_schemas::Transport;
use url::Url;

use super::process::Process;
use super::{due, ends_within, identity, is_loopback};
use crate::{Cancel, Setup};

const CLOSING: Duration = Duration::from_secs(1);
/// How long to go on reading what a server wrote before it ended.
const LAST_WORDS: Duration = Duration::from_millis(200);
const MOST_REDIRECTS: usize = 5;

/// It is filled in step by step, so that a start which is cut short can still be cleaned up.
#[derive(Default)]
pub(super) struct Link {
    service: Option<RunningService<RoleClient, ClientConfig>>,
    process: Option<Process>,
}

/// The texts are not masked yet.
pub(super) enum Fault {
    /// The server answered with an error, and is still there.
    Refused(String),
    Lost(String),
    Late(Duration),
    Cancelled,
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Refused(error.message.into_owned()),
            ServiceError::TransportClosed => Self::Lost("the connection closed".to_owned()),
            ServiceError::TransportSend(error) => Self::Lost(error.error.to_string()),
            other => Self::Refused(other.to_string()),
        }
    }
}

/// Dropping a request tells the server that it is cancelled.
pub(super) async fn limited<T>(
    limit: Duration,
    cancel: &Cancel,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    tokio::select! {
        biased;
        () = due(cancel) => Err(Fault::Cancelled),
        result = tokio::time::timeout(limit, work) => result.unwrap_or(Err(Fault::Late(limit))),
    }
}

impl Link {
    pub(super) async fn open(&mut self, transport: &Transport, setup: &Setup) -> Result<(), Fault> {
        let client = ClientConfig::new(ClientCapabilities::default(), identity())
            .with_protocol_version(ProtocolVersion::V_2025_11_25);
        let service = match transport {
            Transport::Stdio { command, args, env } => {
                let mut variables = crate::sandbox::variables(setup);
                variables.extend(env.iter().cloned());
                let (process, pipes) = Process::start(command, args, &variables, &setup.root)
                    .map_err(|error| Fault::Lost(format!("cannot start `{command}`: {error}")))?;
                self.process = Some(process);
                client.serve(pipes).await
            }
            Transport::Remote { url, headers, .. } => {
                client.serve(remote(url, headers).map_err(Fault::Lost)?).await
            }
        };
        self.service = Some(service.map_err(|error| {
            use rmcp::service::ClientInitializeError::{ConnectionClosed, TransportError};
            Fault::Lost(match error {
                TransportError { error, .. } => error.error.to_string(),
                ConnectionClosed(_) => "the connection closed".to_owned(),
                other => other.to_string(),
            })
        })?);
        Ok(())
    }

    pub(super) fn is_open(&mut self) -> bool {
        self.service.as_ref().is_some_and(|service| !service.peer().is_transport_closed())
            && !self.process.as_mut().is_some_and(Process::has_ended)
    }

    /// From every page.
    pub(super) async fn tools(&self) -> Result<Vec<Tool>, Fault> {
        let peer = self.service.as_ref().ok_or(ServiceError::TransportClosed)?.peer();
        match peer.list_all_tools().await {
            // It offers only prompts or resources.
            Err(ServiceError::McpError(error))
                if error.code == rmcp::model::ErrorCode::METHOD_NOT_FOUND =>
            {
                Ok(Vec::new())
            }
            listed => Ok(listed?),
        }
    }

    pub(super) async fn call(
        &mut self,
        call: CallToolRequestParams,
    ) -> Result<CallToolResult, Fault> {
        let peer = self.service.as_ref().ok_or(ServiceError::TransportClosed)?.peer();
        let process = self.process.as_mut();
        // A child of a dead server may hold its pipes open.
        let ended = async {
            let Some(process) = process else { return std::future::pending().await };
            process.ended().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        tokio::select! {
            result = peer.call_tool(call) => Ok(result?),
            () = ended => Err(ServiceError::TransportClosed.into()),
        }
    }

    /// Gives what a process said last.
    pub(super) async fn close(&mut self) -> String {
        if let Some(service) = self.service.take() {
            ends_within(CLOSING, service.cancel()).await;
        }
        match self.process.take() {
            Some(process) => process.stop().await,
            None => String::new(),
        }
    }
}

fn remote(
    url: &str,
    headers: &[(String, String)],
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let parsed = Url::parse(url).map_err(|error| format!("its url is not valid: {error}"))?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url);
    for (name, value) in headers {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) = pair.ok_or_else(|| format!("its header `{name}` is not valid"))?;
        value.set_sensitive(true);
        config.custom_headers.insert(name, value);
    }
    // This resumes a cut stream, and sends no call again. Without a limit, a dead server would
    // hold a call until its time is up.
    let mut resuming = ExponentialBackoff::default();
    resuming.max_times = Some(2);
    config.retry_config = Arc::new(resuming);

    // It fails only if there is one already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // The headers hold secrets, which are for this origin alone.
    let origin = parsed.origin();
    let redirects = Policy::custom(move |attempt| {
        let stays = attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
        if stays && matches!(attempt.status().as_u16(), 307 | 308) {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut client = reqwest::Client::builder().redirect(redirects).pool_max_idle_per_host(0);
    if parsed.host_str().is_some_and(is_loopback) {
        client = client.no_proxy();
        if parsed.scheme() == "http" {
            // Loading the system's certificates takes longer than all the rest.
            client = client.tls_certs_only([]);
        }
    }
    let client = client.build().map_err(|error| format!("cannot set up HTTP: {error}"))?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}
