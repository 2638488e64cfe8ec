//! Claims a tool's MCP servers, and finds those that an earlier teamai put in another file.

use teamai_schemas::{Address, Body, Kind, RuleEffect, Server};

use super::Recipient;
use crate::layout::ServerMap;
use crate::shapes::server::{ServerCopy, common, refer_all};
use crate::{Output, Retired};

pub(super) fn claim(to: Recipient<'_>, out: &mut Output) {
    let Recipient { provider, layout, delivery, facts } = to;
    let wanted = delivery.servers.iter().filter(|(_, own)| provider.is_among(&own.tools));
    // Not every tool says which server a call is for, so such a server stays out.
    let is_denied = |server: &Address| {
        let mut bodies = delivery.bodies();
        bodies.any(|(_, it)| matches!(it, Body::Permission(it) if it.effect == RuleEffect::Deny && it.covers_server(server.name())))
    };
    for (address, server) in wanted {
        match (&layout.servers, &(provider.server_place)(provider, server, facts)) {
            _ if is_denied(address) => out.lack(address, "the team's permissions deny all of it"),
            (Err(why), _) => out.lack(address, why),
            (_, Some(Err(why))) => out.skip(address, *why),
            (_, Some(Ok(map))) | (Ok(map), None) => claim_one(to, address, server, map, out),
        }
    }
    if let (Some(old), Ok(new)) = ((provider.retired_servers)(provider, facts), &layout.servers)
        && facts.files.real(&old.file.path) != facts.files.real(&new.file.path)
    {
        retire(to, &old, out);
    }
}

fn claim_one(to: Recipient<'_>, of: &Address, server: &Server, map: &ServerMap, out: &mut Output) {
    let (name, env, facts) = (of.name(), &to.delivery.env, to.facts);
    let (server, file) = (server.clone(), map.file.clone());
    let mut copy =
        ServerCopy { name, server, file, env, facts, notes: Vec::new(), remarks: Vec::new() };
    copy.fill_in_values();
    match (to.provider.server)(&mut copy) {
        Ok(value) => out.entry(of, &copy.file, map.entry(name), value.into()),
        Err(reason) => return out.skip(of, reason),
    }
    copy.remarks.into_iter().for_each(|remark| out.remark(of, remark));
    copy.notes.into_iter().for_each(|note| out.note(of, note));
}

/// Lists each server in `old`, with the forms in which it would have been written there.
fn retire(to: Recipient<'_>, old: &ServerMap, out: &mut Output) {
    let Recipient { provider, delivery, facts, .. } = to;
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
            for timeout in [None, server.timeout] {
                let entry = common(refer_all(server, value)).with("timeout", timeout).into();
                forms.entry(&address, &old.file, old.entry(&name), entry);
            }
        }
        let path = old.file.path.to_path_buf();
        out.retired.push(Retired { resource: address, path, forms: forms.claims });
    }
}
