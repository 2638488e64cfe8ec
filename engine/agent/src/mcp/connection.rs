//! One connection to one of the team's servers.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ErrorCode,
    ProtocolVersion, Tool,
};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use teamai_base::Cancel;
use teamai_schemas::Transport;

use super::process::Process;
use super::{due, http, identity};
use crate::Setup;

const CLOSING: Duration = Duration::from_secs(1);
/// How long to go on reading what a server wrote before it ended.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// A server's process and session. It is filled in step by step, so that a start which is cut short can still be cleaned up.
#[derive(Default)]
pub(super) struct Connection {
    service: Option<RunningService<RoleClient, ClientConfig>>,
    process: Option<Process>,
}

/// Why a request to a server failed. The texts are not masked yet.
pub(super) enum McpError {
    /// The server answered with an error, and is still there.
    Refused(String),
    Lost(String),
    /// It came too late, or was cancelled.
    Unanswered(String),
}

type Answered<T> = Result<T, McpError>;

impl From<ServiceError> for McpError {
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
    work: impl Future<Output = Answered<T>>,
) -> Answered<T> {
    let late = McpError::Unanswered(format!("no answer within {} ms", limit.as_millis()));
    tokio::select! {
        biased;
        () = due(cancel) => Err(McpError::Unanswered("cancelled".to_owned())),
        result = tokio::time::timeout(limit, work) => result.unwrap_or(Err(late)),
    }
}

impl Connection {
    pub(super) async fn open(&mut self, transport: &Transport, setup: &Setup) -> Answered<()> {
        let client = ClientConfig::new(ClientCapabilities::default(), identity())
            .with_protocol_version(ProtocolVersion::V_2025_11_25);
        let service = match transport {
            Transport::Stdio { command, args, env } => {
                let failed = |error| McpError::Lost(format!("cannot start `{command}`: {error}"));
                let (process, pipes) = Process::start(command, args, env, setup).map_err(failed)?;
                self.process = Some(process);
                client.serve(pipes).await
            }
            Transport::Remote { url, headers, .. } => {
                client.serve(http::transport(url, headers).map_err(McpError::Lost)?).await
            }
        };
        self.service = Some(service.map_err(|error| {
            use rmcp::service::ClientInitializeError::{ConnectionClosed, TransportError};
            McpError::Lost(match error {
                TransportError { error, .. } => error.error.to_string(),
                ConnectionClosed(_) => "the connection closed".to_owned(),
                other => other.to_string(),
            })
        })?);
        Ok(())
    }

    pub(super) fn is_open(&mut self) -> bool {
        self.service.as_ref().is_some_and(|service| !service.peer().is_transport_closed())
            && self.process.as_mut().is_none_or(|it| matches!(it.child.try_wait(), Ok(None)))
    }

    /// From every page.
    pub(super) async fn tools(&self) -> Answered<Vec<Tool>> {
        let peer = self.service.as_ref().ok_or(ServiceError::TransportClosed)?.peer();
        match peer.list_all_tools().await {
            // It offers only prompts or resources.
            Err(ServiceError::McpError(it)) if it.code == ErrorCode::METHOD_NOT_FOUND => Ok(vec![]),
            listed => Ok(listed?),
        }
    }

    pub(super) async fn call(&mut self, call: CallToolRequestParams) -> Answered<CallToolResult> {
        let peer = self.service.as_ref().ok_or(ServiceError::TransportClosed)?.peer();
        let process = self.process.as_mut();
        // A child of a dead server may hold its pipes open.
        let ended = async {
            let Some(process) = process else { return std::future::pending().await };
            _ = process.child.wait().await;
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
            _ = tokio::time::timeout(CLOSING, service.cancel()).await;
        }
        let Some(process) = self.process.take() else { return String::new() };
        process.stop().await
    }
}
