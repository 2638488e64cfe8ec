//! Reads model profiles: the team's `models/[<ns>/]models.yaml`, and a member's own. No problem
//! here quotes a key.

use std::collections::HashMap;

use super::check::Field;
use super::list::{ListFile, NameRule, listed_twice, top_level};
use super::repo::Repo;
use crate::forms::models;
use crate::{
    About, Body, GatewayModel, Kind, Problem, Profile, Protocol, Resource, Segment, Severity,
    segments,
};

pub(super) const FILE: ListFile =
    ListFile::of::<models::Profiles>(Kind::Model, "models", "models.yaml");

const NAMING: NameRule = NameRule {
    key: "id",
    is_valid: |id| {
        id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    },
    alphabet: "letters, digits, `.`, `_` and `-`, with a letter or digit first",
};

/// Tools expand `${NAME}` and `{file:PATH}` in their configs, and would send the result to the gateway.
const EXPANDED: [char; 3] = ['$', '{', '}'];

pub(super) fn read(repo: &Repo<'_>) {
    FILE.each(repo, profiles);
}

/// Reads the member's own `models.yaml`.
pub fn read_member_profiles(path: &str, bytes: &[u8]) -> (Vec<Resource>, Vec<Problem>) {
    super::read_alone(path, bytes, About::list(Kind::Model, None), |root| {
        if top_level(root, (FILE.keys)()) {
            profiles(root, None);
        }
        root.found().resources.take()
    })
}

fn profiles(root: Field<'_>, namespace: Option<&str>) {
    root.one_of("version", &["1"]);
    FILE.entries(root, namespace, &NAMING, profile);
}

fn profile(entry: Field<'_>) -> Option<Body> {
    entry.only_keys_of::<models::Profile>(Severity::Error);
    let name = entry.optional("name").unwrap_or(entry.text_of("id").unwrap_or_default().into());
    let url = entry.required("base_url");
    if let Some((node, (fault, help))) = entry.get("base_url").zip(url.and_then(url_fault)) {
        node.error(format!("`base_url` {fault}"), help);
    }
    let is_placeholder = |key| matches!(segments(key)[..], [Segment::Variable(_, None)]);
    if let Some(node) = entry.get("api_key").filter(|node| !node.text().is_some_and(is_placeholder))
    {
        let help =
            "write `${API_KEY}`; if this was a real key, replace it, since git history keeps it";
        node.error("`api_key` must be a placeholder", help);
    }
    let models = served(entry);
    let base_url = url?.trim_end_matches('/').to_owned();
    Some(Body::Profile(Profile { name: name.replace(EXPANDED, ""), base_url, models }))
}

fn served(entry: Field<'_>) -> Vec<GatewayModel> {
    let (mut served, mut lines) = (Vec::new(), HashMap::new());
    let groups = entry.filled_list("model_groups");
    for group in groups.filter_map(|group| group.must_be_map("give it `protocols` and `models`")) {
        group.only_keys_of::<models::ModelGroup>(Severity::Error);
        let nodes = group.filled_list("protocols");
        let names = nodes.filter_map(|node| node.choice(Severity::Error, Protocol::NAMES));
        let protocols: Vec<Protocol> = names.filter_map(Protocol::named).collect();
        for node in group.filled_list("models") {
            let Some(id) = node.expect_text() else { continue };
            if id.trim().is_empty() || id.contains(EXPANDED) || id.contains(char::is_control) {
                let help = "write it on one line, without `$`, `{` or `}`";
                node.error("this is not a model id", help);
            } else if let Some(&first) = lines.get(id) {
                listed_twice(node, id, first);
            } else {
                lines.insert(id, node.source().line);
                served.push(GatewayModel { id: id.to_owned(), protocols: protocols.clone() });
            }
        }
    }
    served
}

fn url_fault(url: &str) -> Option<(&'static str, &'static str)> {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
    let host = rest.split('/').next().unwrap_or_default();
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || c == '\\';
    if host.is_empty() || url.contains(is_odd) {
        Some(("is not an HTTP address", "write it as `https://llm.example.com`"))
    } else if url.contains(EXPANDED) {
        Some(("holds a variable", "write the address out"))
    } else if host.contains('@') {
        Some(("holds credentials", "remove them: each member sets their own key"))
    } else if url.contains(['?', '#']) {
        Some(("has a query or a fragment", "remove everything from the `?` or `#` on"))
    } else {
        url.trim_end_matches('/')
            .ends_with("/v1")
            .then_some(("ends in `/v1`", "remove it: it is added where a protocol needs it"))
    }
}
