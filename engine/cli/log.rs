//! The debug log. With `TEAMAI_LOG=debug`, teamai's `tracing` events go to stderr, with secrets masked.

use std::fmt::{Debug, Write as _};
use std::io::Write as _;
use std::time::Instant;

use teamai_base::Machine;
use teamai_secrets::Gate;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::ui::inert;

/// Writes one line for each event, and keeps no spans.
struct Log {
    gate: Gate,
    started: Instant,
}

/// Turns the log on if the member asks for it. Otherwise there is no subscriber, and no gate is built.
pub(crate) fn start(machine: &Machine) {
    if machine.switched_on("TEAMAI_LOG") {
        // The events of building the gate come before the subscriber, so none is shown unmasked.
        let log = Log { gate: teamai_core::masking_gate(machine), started: Instant::now() };
        _ = tracing::subscriber::set_global_default(log);
        tracing::debug!(version = env!("CARGO_PKG_VERSION"), cwd = %machine.cwd.display(), "start");
    }
}

impl Subscriber for Log {
    /// Libraries log whole requests, and an event of the gate's own would lead to the gate again.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let target = metadata.target();
        metadata.is_event() && target.starts_with("teamai") && !target.starts_with("teamai_secrets")
    }

    fn event(&self, event: &Event<'_>) {
        let mut fields = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = match field.name() {
                "message" => write!(fields, " {value:?}"),
                name => write!(fields, " {name}={value:?}"),
            }
        });
        let (seconds, target) = (self.started.elapsed().as_secs_f32(), event.metadata().target());
        let line = format!("debug {seconds:.3} {target}:{}\n", inert(&self.gate.mask(&fields)));
        _ = std::io::stderr().write_all(line.as_bytes());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
