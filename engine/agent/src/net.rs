//! The HTTP client, for models and MCP servers. A thread does the waiting, so that a cancellation
//! need not.

use std::io::{self, Read};
use std::time::Duration;

use ureq::http::{HeaderMap, Request};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// In bytes. A response ends here, so that no server can fill the memory.
const LARGEST_RESPONSE: u64 = 128 << 20;

/// A part of a response, in the order of arrival.
pub(crate) enum Piece {
    Head(u16, HeaderMap),
    Bytes(Vec<u8>),
    End,
    Broken(String),
}

/// A client that gives up on a server some time after the longest `silence`.
pub(crate) fn client(may_use_proxy: bool, silence: Option<Duration>) -> ureq::Agent {
    // These only end a thread that no one waits for any more.
    let abandoned = silence.map(|silence| silence + CONNECT_TIMEOUT);
    let config = teamai_forge::http::config(may_use_proxy)
        .max_idle_age(Duration::from_secs(60))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(abandoned)
        .timeout_per_write(abandoned);
    config.build().into()
}

/// Sends the request on another thread, which passes the response to `deliver` until that
/// returns false.
pub(crate) fn send(
    client: ureq::Agent,
    request: Request<String>,
    deliver: impl Fn(Piece) -> bool + Send + 'static,
) -> io::Result<()> {
    let work = move || {
        let pumped = pump(&client, request, &deliver);
        deliver(pumped.map_or_else(|error| Piece::Broken(error.to_string()), |()| Piece::End))
    };
    std::thread::Builder::new().spawn(work).map(drop)
}

fn pump(
    client: &ureq::Agent,
    request: Request<String>,
    deliver: &dyn Fn(Piece) -> bool,
) -> Result<(), ureq::Error> {
    let is_empty = request.body().is_empty();
    let response = if is_empty { client.run(request.map(drop)) } else { client.run(request) };
    let (head, body) = response?.into_parts();
    tracing::debug!(status = head.status.as_u16(), "got an HTTP response");
    let (mut reader, mut buffer) = (body.into_reader().take(LARGEST_RESPONSE), [0; 16 << 10]);
    let mut piece = Piece::Head(head.status.as_u16(), head.headers);
    while deliver(piece) {
        piece = match reader.read(&mut buffer)? {
            0 => break,
            count => Piece::Bytes(buffer[..count].to_vec()),
        };
    }
    Ok(())
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// Whether the host is this machine. It looks no name up.
pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}
