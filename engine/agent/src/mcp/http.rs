//! Carries rmcp's Streamable HTTP transport over the agent's HTTP client.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransport as Transport,
    StreamableHttpClientTransportConfig as Config, StreamableHttpError,
    StreamableHttpPostResponse as Reply,
};
use sse_stream::{Sse, SseStream};
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Request};
use url::Url;

use crate::net::{self, Piece, header};

const SESSION: &str = "mcp-session-id";
const MOST_REDIRECTS: usize = 5;
/// In bytes. A longer error page is not quoted.
const LONGEST_QUOTE: usize = 4096;

type Error = StreamableHttpError<io::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = Pin<Box<dyn Stream<Item = Result<Sse, SseError>> + Send>>;

#[derive(Clone)]
pub(super) struct Client(ureq::Agent, Url);

pub(super) fn transport(
    url: &str,
    headers: &[(String, String)],
) -> Result<Transport<Client>, String> {
    let parsed = Url::parse(url).map_err(|error| format!("its url is not valid: {error}"))?;
    let mut config = Config::with_uri(url);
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
    let client = net::client(!parsed.host_str().is_some_and(net::is_loopback), None);
    Ok(Transport::with_client(Client(client, parsed), config))
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: ReceiverStream<Piece>,
}

impl Client {
    /// Follows redirects within the server's origin only, since the headers hold secrets.
    async fn send(
        &self,
        method: &str,
        session: Option<Arc<str>>,
        headers: Headers,
        body: String,
    ) -> Result<Response, Error> {
        let mut url = self.1.clone();
        for _ in 0..=MOST_REDIRECTS {
            let request = Request::builder().method(method).uri(url.as_str());
            let mut request = request.header("accept", "text/event-stream, application/json");
            request = request.header("content-type", "application/json");
            request = session.iter().fold(request, |request, id| request.header(SESSION, &**id));
            request = headers.iter().fold(request, |request, (name, it)| request.header(name, it));
            let request = request.body(body.clone()).map_err(io::Error::other)?;
            let (sender, mut pieces) = tokio::sync::mpsc::channel(16);
            net::send(self.0.clone(), request, move |piece| sender.blocking_send(piece).is_ok())?;
            let (status, headers) = match pieces.recv().await {
                Some(Piece::Head(status, headers)) => (status, headers),
                Some(Piece::Broken(why)) => return Err(Error::Client(io::Error::other(why))),
                _ => return Err(Error::UnexpectedEndOfStream),
            };
            let target = header(&headers, "location").and_then(|to| url.join(to).ok());
            match (status, target) {
                (307 | 308, Some(target)) if target.origin() == url.origin() => url = target,
                (404, _) if session.is_some() => return Err(Error::SessionExpired),
                _ => return Ok(Response { status, headers, body: pieces.into() }),
            }
        }
        Err(Error::UnexpectedServerResponse("too many redirects".into()))
    }
}

impl Response {
    fn is_stream(&self) -> bool {
        let kind = header(&self.headers, "content-type").unwrap_or_default().to_lowercase();
        self.status < 300 && kind.starts_with("text/event-stream")
    }

    fn chunks(self) -> impl Stream<Item = io::Result<hyper::body::Bytes>> {
        self.body.filter_map(|piece| match piece {
            Piece::Bytes(bytes) => Some(Ok(bytes.into())),
            Piece::Broken(why) => Some(Err(io::Error::other(why))),
            Piece::Head(..) | Piece::End => None,
        })
    }

    fn events(self) -> Events {
        Box::pin(SseStream::from_bytes_stream(self.chunks()))
    }
}

impl StreamableHttpClient for Client {
    type Error = io::Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Reply, Error> {
        let text = serde_json::to_string(&message)?;
        let response = self.send("POST", session, headers, text).await?;
        let status = response.status;
        let session = header(&response.headers, SESSION).map(Into::into);
        if response.is_stream() {
            return Ok(Reply::Sse(response.events(), session));
        }
        let body = response.chunks().collect::<io::Result<Vec<_>>>().await?.concat();
        match (status, serde_json::from_slice(&body)) {
            (202 | 204, _) => Ok(Reply::Accepted),
            (..300, Ok(answer)) => Ok(Reply::Json(answer, session)),
            (..300, _) if !matches!(message, JsonRpcMessage::Request(_)) => Ok(Reply::Accepted),
            (400 | 404.., Ok(error @ JsonRpcMessage::Error(_))) => Ok(Reply::Json(error, session)),
            _ => {
                let said = teamai_secrets::decode(&body).0;
                let said = if said.len() <= LONGEST_QUOTE { &*said } else { "(a long page)" };
                Err(Error::UnexpectedServerResponse(format!("HTTP {status}: {said}").into()))
            }
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.send("DELETE", Some(session), headers, String::new()).await.map(drop)
    }

    /// Only resumes an answer that was cut. The agent has no use for what a server says unasked.
    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        mut headers: Headers,
    ) -> Result<Events, Error> {
        let last =
            last_event.and_then(|id| id.parse().ok()).ok_or(Error::ServerDoesNotSupportSse)?;
        headers.insert(HeaderName::from_static("last-event-id"), last);
        let response = self.send("GET", session, headers, String::new()).await?;
        response.is_stream().then(|| response.events()).ok_or(Error::ServerDoesNotSupportSse)
    }
}
