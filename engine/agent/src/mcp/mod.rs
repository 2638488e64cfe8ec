//! MCP in both directions. The rest of the agent is synchronous, so tokio stays in here.

mod client;
mod handler;
mod http;
mod link;
mod lookup;
mod process;
mod serve;
mod stdio;

use std::time::Duration;

use rmcp::model::Implementation;

pub(crate) use self::client::connect;
pub use self::http::Http;
pub use self::serve::serve;
use crate::Cancel;
use crate::cancel::TICK;
use crate::tools::CAP;

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

fn identity() -> Implementation {
    Implementation::new("teamai", env!("CARGO_PKG_VERSION"))
}

async fn due(cancel: &Cancel) {
    while !cancel.is_due() {
        tokio::time::sleep(TICK).await;
    }
}

/// Whether `work` ended in time.
async fn ends_within(time: Duration, work: impl Future) -> bool {
    tokio::time::timeout(time, work).await.is_ok()
}

/// Looks no name up.
fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

fn capped(mut text: String) -> String {
    if text.len() > CAP {
        let (all, end) = (text.len(), text.floor_char_boundary(CAP));
        text.replace_range(end.., &format!("\n[truncated: {end} of {all} bytes shown]"));
    }
    text
}
