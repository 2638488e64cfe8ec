//! The agent as a client of MCP servers. Only this module and `serve` use tokio.

mod client;
mod connection;
mod http;
mod process;

use rmcp::model::Implementation;
use teamai_base::{Cancel, TICK};

pub(crate) use self::client::connect;

pub(crate) fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

pub(crate) fn identity() -> Implementation {
    Implementation::new("teamai", env!("CARGO_PKG_VERSION"))
}

pub(crate) async fn due(cancel: &Cancel) {
    while !cancel.is_due() {
        tokio::time::sleep(TICK).await;
    }
}
