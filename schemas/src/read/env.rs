//! Reads `env/[<ns>/]env.yaml` and `secrets.yaml`. No problem in them quotes a value.

use super::check::Check;
use super::found::Collector;
use super::list::{ListFile, NameRule};
use super::node::Node;
use super::repo::Repo;
use crate::forms::{keys, lists};
use crate::{Body, Kind, Secret, Severity};

pub(super) const VARIABLES: ListFile =
    ListFile::of::<lists::Variables>(Kind::Env, "env", "env.yaml");
pub(super) const SECRETS: ListFile =
    ListFile::of::<lists::Secrets>(Kind::Secret, "env", "secrets.yaml");

const NAMING: NameRule = NameRule {
    key: "key",
    is_valid: crate::variable::is_variable_name,
    alphabet: "letters, digits and `_`, with no digit first",
};

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) {
    VARIABLES.each(repo, found, |check, root, namespace| {
        VARIABLES.entries(check, root, namespace, &NAMING, variable)
    });
    SECRETS.each(repo, found, |check, root, namespace| {
        SECRETS.entries(check, root, namespace, &NAMING, secret)
    });
}

fn variable(check: &mut Check<'_>, entry: &Node) -> Option<Body> {
    check.only_keys_of::<lists::Variable>(entry);
    check.optional(entry, "description");
    let value = check.present(entry, "value")?;
    Some(Body::Variable(check.text(value)?.to_owned()))
}

fn secret(check: &mut Check<'_>, entry: &Node) -> Option<Body> {
    let known = keys::<lists::Secret>();
    for node in entry.others(known) {
        if node.key == "value" {
            let help = "remove `value` and replace the secret, since git history keeps it";
            let message = "a secret has no `value` in the team repo: each member sets their own";
            check.error(node.at_key(), message, help);
        } else {
            check.unknown_key(Severity::Error, node, known);
        }
    }
    let description = check.optional(entry, "description");
    Some(Body::Secret(Secret { description, url: check.optional(entry, "url") }))
}
