//! The files that people keep credentials in, and the values in such a file.

use std::ops::Range;

use serde_json::Value;

use crate::names::{is_secret_name, is_sure_name};
use crate::text::{BLANKS, is_among, is_word, line_after, lines, run, value_at, without_margin};
use crate::values::{is_literal, is_reference};

/// In bytes. A chain of certificates fits.
const LONGEST_VALUE: usize = 1 << 15;
const NAMES: &str = ".netrc _netrc .pgpass pgpass.conf .my.cnf .mylogin.cnf .pypirc .htpasswd \
    .git-credentials .vault-token .s3cfg .boto .dockercfg .authinfo credentials credentials.json \
    .credentials.json credentials.toml credentials.tfrc.json application_default_credentials.json \
    kubeconfig cookies.txt token.pickle storage_state.json storagestate.json";
const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const ENDINGS: &str = "p12 pfx jks keystore ppk key kdbx tfstate";
const PATHS: [&str; 3] = [".docker/config.json", ".kube/config", "gh/hosts.yml"];
/// As often they hold settings alone.
const MIXED_NAMES: &str = ".npmrc .yarnrc.yml auth.json token.json secrets.json secrets.yaml \
    secrets.yml secrets.toml terraform.tfvars";
const SAMPLES: &str = "example examples sample template tmpl tpl dist defaults schema";
/// The programs that print a file, or write their arguments to one.
const PRINTERS: &str = "awk bat cat cut diff echo egrep get-content git grep head jq less more nl \
    printf rg sed sort strings tac tail tee type yq";
/// The commands that print a secret out of a store, each by the words that it has in this order.
const STORES: [&str; 12] = [
    "az keyvault secret show",
    "bw get",
    "doppler secrets",
    "gcloud secrets versions access",
    "get-parameter --with-decryption",
    "kubectl get secret base64",
    "op read",
    "pass show",
    "secret-tool lookup",
    "secretsmanager get-secret-value",
    "security -w",
    "vault kv get",
];

fn name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_ascii_lowercase()
}

/// `.env`, `.env.local`, `prod.env` and `.envrc` are. `.env.example` is not.
pub fn is_env_file(path: &str) -> bool {
    let name = name(path);
    let name = name.trim_end_matches('~');
    let is_named = name.ends_with(".env")
        || [".env.", ".env-", ".env_", ".env "].iter().any(|start| name.starts_with(start))
        || is_among(name, ".envrc .flaskenv .dev.vars .secrets env.local");
    is_named && !name.split(['.', '-', '_']).any(|part| is_among(part, SAMPLES))
}

/// Whether a file of this name is a member's own credentials, which are never meant for a team.
pub fn holds_only_credentials(path: &str) -> bool {
    let (name, path) = (name(path), path.replace('\\', "/"));
    let is_google = ["client_secret", "service-account", "service_account"]
        .iter()
        .any(|start| name.starts_with(start) && name.ends_with(".json"));
    let is_ssh = !name.contains('.') && SSH_KEYS.iter().any(|start| name.starts_with(start));
    let has_ending = name.rsplit_once('.').is_some_and(|(_, ending)| is_among(ending, ENDINGS));
    let is_sample = name.split(['.', '-', '_']).any(|part| is_among(part, SAMPLES));
    is_env_file(&name)
        || !is_sample && (is_among(&name, NAMES) || has_ending || is_google || is_ssh)
        || PATHS.iter().any(|end| path.ends_with(end))
}

/// The same, or one that often holds credentials among other things.
pub(crate) fn may_hold_credentials(path: &str) -> bool {
    // A team's own `env/secrets.yaml` declares secrets, and holds none.
    let declares = path.split('/').any(|part| part == "env") && path.ends_with("/secrets.yaml");
    // A bare `api_key` among a command's words is mostly something to search for.
    let is_surely_file =
        path.ends_with(".txt") || name(path).starts_with('.') || path.contains("secrets/");
    holds_only_credentials(path)
        || (is_among(&name(path), MIXED_NAMES) && !declares)
        || (is_surely_file && is_named_as_secret(path))
}

/// Such as `api_key.txt`, `.token` and `/run/secrets/db`.
fn is_named_as_secret(path: &str) -> bool {
    let name = name(path);
    let stem = name.strip_suffix(".txt").unwrap_or(&name).trim_start_matches('.');
    !stem.contains('.') && (is_sure_name(stem) || path.starts_with("/run/secrets/"))
}

/// The one word in a file that is named like a secret.
pub(crate) fn lone_value(path: &str, text: &str) -> Option<Range<usize>> {
    let (start, value) = (text.len() - text.trim_start().len(), text.trim());
    (is_named_as_secret(path)
        && value.len() >= 6
        && !value.contains(char::is_whitespace)
        && is_literal(value))
    .then_some(start..start + value.len())
}

/// Whether a command prints what a password manager or a cloud keeps.
pub(crate) fn prints_from_store(command: &str) -> bool {
    command.split(['\n', ';', '&']).any(|command| {
        // What `$(…)` prints is not shown.
        let words = command.split("$(").next().unwrap_or_default().split([' ', '"', '\'']);
        STORES.iter().any(|store| {
            let (mut words, mut own) = (words.clone(), store.split(' '));
            own.all(|own| words.any(|word| word == own))
        })
    })
}

/// The files of credentials that a tool's argument is, or that it prints or writes as a command.
pub(crate) fn named_in(argument: &str) -> Vec<&str> {
    let is_path =
        !argument.contains('\n') && (!argument.contains(' ') || argument.starts_with(['/', '~']));
    if is_path && may_hold_credentials(argument) {
        return vec![argument];
    }
    let named = argument.split(['\n', ';', '|', '&']).flat_map(|command| {
        let words = command.split([' ', '"', '\'', '<', '>', '(', ')', ':']);
        let arguments = words.skip_while(|word| !is_among(&name(word), PRINTERS));
        arguments.filter(|word| word.contains(['.', '/', '_']) && may_hold_credentials(word))
    });
    named.collect()
}

/// Each value in the text of a file of credentials, with its key if it has one. The text may be as
/// a tool shows it, with line numbers.
pub(crate) fn values<'t>(path: &str, text: &'t str) -> Vec<(&'t str, Range<usize>)> {
    let (mut found, mut done, is_env) = (Vec::new(), 0, is_env_file(path));
    for (start, line) in lines(text) {
        let own = without_margin(line);
        let own = own.strip_prefix("export ").unwrap_or(own).trim_start_matches('"');
        let (at, key) = (start + line.len() - own.len(), &own[..run(own, is_word)]);
        let rest = own[key.len()..].trim_start_matches('"').trim_start_matches(BLANKS);
        let is_comment = text[start..at].contains('#');
        let after_colon = rest.strip_prefix(':').filter(|value| match is_env {
            // Not a sentence in a comment, or a line that a tool has added.
            true => is_env_key(key) && !(is_comment && value.trim().contains(' ')),
            false => value.starts_with([' ', '"']),
        });
        let value = rest.strip_prefix('=').or(after_colon);
        if at < done || own.is_empty() {
            continue;
        }
        // A short key and padding are the end of a line of base64.
        let value =
            value.filter(|it| !key.is_empty() && (is_env || it.trim_matches('=').len() > 1));
        let (key, range) = match value.map(|it| it.trim_start_matches(BLANKS)) {
            Some(value) => {
                (key, whole_value(text, start + line.len() - value.len(), value, is_env))
            }
            None if !is_env
                && own.len() >= 8
                && !own.contains([' ', '[', '{', '}'])
                && !own.ends_with(':') =>
            {
                ("", at..at + own.len())
            }
            None => continue,
        };
        done = range.end;
        let value = &text[range.clone()];
        // Between single quotes, a `$` is a letter like any other.
        let is_verbatim = text[..range.start].ends_with('\'')
            && value.strip_prefix('$').is_some_and(|it| it.starts_with(char::is_lowercase));
        let is_object = value.starts_with('{') && value.contains("\":");
        if value.contains(char::is_alphanumeric)
            && (is_verbatim || is_object || !is_reference(value))
        {
            found.push((key, range));
        }
    }
    found
}

fn is_env_key(key: &str) -> bool {
    let is_variable = key.contains('_') && !key.contains(char::is_lowercase);
    is_variable || is_secret_name(key) && !key.contains('.')
}

/// The JSON object that a value is, as a cloud's credentials are.
pub(crate) fn json_object(value: &str) -> Option<Value> {
    serde_json::from_str(value).ok().map(Value::Object)
}

/// The value that starts with `line`: up to its closing quote, brace or marker, which may be lines
/// below, or else up to the line's comment.
fn whole_value(text: &str, start: usize, line: &str, is_env: bool) -> Range<usize> {
    let rest = &text[start..text.floor_char_boundary(start + LONGEST_VALUE)];
    let quote = line.chars().next().filter(|c| "\"'`".contains(*c));
    let opening = usize::from(quote.is_some());
    let inside = &rest[opening..];
    if is_env && inside.starts_with('{') {
        let mut objects = serde_json::Deserializer::from_str(inside).into_iter::<Value>();
        if let Some(Ok(_)) = objects.next() {
            return start + opening..start + opening + objects.byte_offset();
        }
    }
    let Some(quote) = quote else {
        let end = line.starts_with("-----BEGIN").then(|| rest.find("\n-----END")).flatten();
        let end = end.map(|end| end + 1 + line_after(rest, end + 1).len());
        return start
            ..start + end.unwrap_or(line.split(" #").next().unwrap_or(line).trim_end().len());
    };
    let value = value_at(text, start, &[]);
    if value.is_quoted {
        return value.range;
    }
    let mut ends = inside.match_indices(quote).map(|(at, _)| at);
    let end = ends.find(|at| quote == '\'' || !inside[..*at].ends_with('\\'));
    end.map_or(start..start + line.len(), |end| start + 1..start + 1 + end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_counts_by_its_name() {
        for path in [
            ".env",
            ".env copy",
            "id_rsa_work",
            "a/.ENV.local",
            "prod.env",
            "C:\\a\\.netrc",
            "k/server.key",
            "/a/.kube/config",
        ] {
            assert!(holds_only_credentials(path), "{path}");
        }
        for path in
            [".env.example", "env.py", "docs/credentials.md", "id_rsa.pub", ".npmrc", "config"]
        {
            assert!(!holds_only_credentials(path), "{path}");
        }
        assert!(may_hold_credentials(".npmrc") && !may_hold_credentials("env/back/secrets.yaml"));
    }

    #[test]
    fn a_command_counts_if_it_prints_the_file() {
        for command in [
            "cd a && cat .env",
            "bash -lc 'head -3 ~/.aws/credentials'",
            "/a b/.env",
            "git show HEAD:.env",
        ] {
            assert!(named_in(command).len() == 1, "{command}");
        }
        for command in
            ["source .env && npm test", "ls -la .env", "grep credentials README.md", "src/env.rs"]
        {
            assert!(named_in(command).is_empty(), "{command}");
        }
    }

    #[test]
    fn each_value_is_found_however_the_file_is_saved_or_shown() {
        let text = "\u{feff}A=one two # why\r\n     2\texport B=\"x\ny\"\n# C=old\nD=\nE=${F}\nWall time: 1 s\n";
        let found: Vec<_> =
            values(".env", text).into_iter().map(|(key, at)| (key, &text[at])).collect();
        assert_eq!(found, [("A", "one two"), ("B", "x\ny"), ("C", "old")]);
    }
}
