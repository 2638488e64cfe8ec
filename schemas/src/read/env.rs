//! Reads `env/[<ns>/]env.yaml` and `secrets.yaml`. No problem in them quotes a value.

use super::check::Field;
use super::list::{ListFile, NameRule};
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

pub(super) fn read(repo: &Repo<'_>) {
    VARIABLES.each(repo, |root, namespace| VARIABLES.entries(root, namespace, &NAMING, variable));
    SECRETS.each(repo, |root, namespace| SECRETS.entries(root, namespace, &NAMING, secret));
}

fn variable(entry: Field<'_>) -> Option<Body> {
    entry.only_keys_of::<lists::Variable>(Severity::Error);
    entry.optional("description");
    let value = entry.present("value")?;
    Some(Body::Variable(value.expect_text()?.to_owned()))
}

fn secret(entry: Field<'_>) -> Option<Body> {
    let known = keys::<lists::Secret>();
    for node in entry.others(known) {
        if node.key == "value" {
            let help = "remove `value` and replace the secret, since git history keeps it";
            let message = "a secret has no `value` in the team repo: each member sets their own";
            node.at_key().error(message, help);
        } else {
            node.unknown_key(Severity::Error, known);
        }
    }
    let description = entry.optional("description");
    Some(Body::Secret(Secret { description, url: entry.optional("url") }))
}
