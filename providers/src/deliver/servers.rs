//! Claims a tool's MCP servers, and finds those that an earlier teamai put in another file.

use teamai_schemas::{Address, Kind};

use crate::layout::{Layout, Servers};
use crate::shapes::server::{ServerContext, common, refer, with_values};
use crate::{Delivery, Facts, Output, Provider, Retired};

pub(super) fn claim(
    provider: &Provider,
    layout: &Layout,
    delivery: &Delivery<'_>,
    facts: &Facts<'_>,
    out: &mut Output,
) {
    let wanted = delivery.servers.iter().filter(|(_, own)| provider.is_among(&own.tools));
    for (address, server) in wanted {
        let elsewhere =
            (provider.server_place)(provider, server, facts).filter(|_| layout.servers.is_ok());
        let servers = match elsewhere.as_ref().unwrap_or(&layout.servers) {
            Ok(servers) => servers,
            Err(why) if elsewhere.is_some() => {
                out.skip(address, *why);
                continue;
            }
            Err(why) => {
                out.lack(address, why);
                continue;
            }
        };
        let filled = with_values(server, &delivery.env, &servers.file.path, facts);
        let server = filled.as_ref().unwrap_or(server);
        let file = if filled.is_some() { servers.file.secret() } else { servers.file.clone() };
        let mut context =
            ServerContext::new(address.name(), server, &file.path, &delivery.env, facts);
        match (provider.server)(server, &mut context) {
            Ok(value) => {
                if filled.is_some() {
                    let note = "holds your stored value, so its file is readable by you alone";
                    out.note(address, note);
                }
                out.entry(address, &file, servers.entry(address.name()), value.into());
                context.notes.into_iter().for_each(|note| out.note(address, note));
            }
            Err(reason) => out.skip(address, reason),
        }
    }
    if let (Some(old), Ok(new)) = ((provider.retired_servers)(provider, facts), &layout.servers)
        && facts.files.real(&old.file.path) != facts.files.real(&new.file.path)
    {
        retire(provider, &old, delivery, facts, out);
    }
}

/// Lists each server in `old`, with the forms in which it would have been written there.
fn retire(
    provider: &Provider,
    old: &Servers,
    delivery: &Delivery<'_>,
    facts: &Facts<'_>,
    out: &mut Output,
) {
    for name in old.names(facts) {
        let address = Address::new(Kind::Mcp, name.as_str());
        // With no new copy, the old one is all that the tool has.
        if out.notices.iter().any(|n| n.skipped && n.resource.as_ref() == Some(&address)) {
            continue;
        }
        let mut forms = Output::default();
        let own = delivery.servers.iter().find(|(other, _)| *other == address);
        if let Some((_, server)) = own.filter(|(_, server)| provider.is_among(&server.tools)) {
            // The npm release wrote each variable's value.
            let value = |name: &str| facts.variables.get(name).cloned().unwrap_or_default();
            let transport = server.transport.map_text(|text| refer(text, value));
            for timeout in [None, server.timeout] {
                let entry = common(transport.clone()).with("timeout", timeout).into();
                forms.entry(&address, &old.file, old.entry(&name), entry);
            }
        }
        let path = old.file.path.to_path_buf();
        out.retired.push(Retired { resource: address, path, forms: forms.claims });
    }
}
