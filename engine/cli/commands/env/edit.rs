//! `env add` and `env remove`, which draft edits of the team's files.

use teamai_documents::Entry;
use teamai_publish::Drafts;
use teamai_schemas::{About, Axis, is_reserved_variable};

use crate::args::is_variable_name;
use crate::commands::drafts;
use crate::placement;
use crate::prelude::*;
use crate::selection::{readable, unknown};
use crate::yaml;

/// Draft a variable for the team, or with --secret declare one that each member sets
#[derive(clap::Args)]
pub(super) struct Add {
    /// The variable's name, such as API_URL
    key: String,
    /// Exactly as members get it. Put `--` before one that starts with a dash
    #[arg(required_unless_present = "secret", allow_negative_numbers = true)]
    value: Option<String>,
    /// What it is for
    #[arg(short, long, value_name = "TEXT")]
    description: Option<String>,
    /// Declare a secret. It takes no value
    #[arg(long)]
    secret: bool,
    /// Where a member gets the secret
    #[arg(long, requires = "secret")]
    url: Option<String>,
    #[command(flatten)]
    place: Destination,
}

/// Draft the removal of a variable or a secret from the team
#[derive(clap::Args)]
pub(super) struct Remove {
    /// The name of the variable or secret
    key: String,
    #[command(flatten)]
    place: Destination,
}

#[derive(clap::Args)]
struct Destination {
    /// In this project's namespace, not for everyone
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// In this namespace, not for everyone
    #[arg(long, value_name = "NS", conflicts_with = "project")]
    role: Option<String>,
}

pub(super) fn add(args: &Add, context: &Context<'_>) -> Outcome {
    let key = &args.key;
    check_key(key)?;
    if args.secret && args.value.is_some() {
        return Err(Error::refused(
            "a secret has no value in the team repo",
            format!("Leave the value out. Each member then runs `teamai env set {key}`."),
        ));
    }
    let install = context.install()?;
    let drafts = Drafts::of(&install);
    let team = drafts.team()?;
    let namespace = args.place.namespace(&team)?;
    let others = |kind| named(&team, key).filter(move |other| other.address.kind() == kind);
    let applies = |other: &&Resource| other.namespace.is_none() || other.namespace == namespace;
    if let (false, Some(secret)) = (args.secret, others(Kind::Secret).find(applies)) {
        return Err(Error::refused(
            format!(
                "{key} is a secret ({}), so a value in the repo would be ignored",
                secret.source.path
            ),
            format!("Store your own with `teamai env set {key}`."),
        ));
    }

    let kind = if args.secret { Kind::Secret } else { Kind::Env };
    let (path, list) = file_of(kind, namespace.as_deref());
    // With `variable:` for `variables:`, a new list would make the broken file pass for a sound one.
    readable(&team, |it| it.source.path == path && matches!(it.about, About::List { .. }))?;
    let edit = |dry_run| {
        drafts.edit_yaml(&path, dry_run, |file| {
            let known =
                file[list].as_array().into_iter().flatten().find(|item| item["key"] == **key);
            let mut item = known.cloned().unwrap_or_else(|| json!({"key": key}));
            let fields =
                [("value", &args.value), ("description", &args.description), ("url", &args.url)];
            for (field, text) in fields {
                text.iter().for_each(|text| item[field] = Value::from(text.as_str()));
            }
            Ok(vec![(yaml::item(&[list], "key", key), Some(item))])
        })
    };
    let mut edited = edit(true)?;
    if edited.adds_credential() {
        return Err(Error::refused(
            "that looks like a credential, and git history would keep it",
            format!(
                "Declare it with `teamai env add {key} --secret`, and store yours with `teamai env set {key}`."
            ),
        ));
    }
    edited.check()?;
    if !context.dry_run {
        edited = edit(false)?;
    }
    let verb =
        if others(kind).any(|other| other.namespace == namespace) { "Changed" } else { "Added" };
    drafts::report(&edited, &format!("{verb} {}", Address::new(kind, key)), context)?;
    if let (true, Some(variable)) = (args.secret, others(Kind::Env).find(applies)) {
        context.ui.warn(format!(
            "{} has a value for {key}, which will be ignored. Take it out with `teamai env remove {key}`.",
            variable.source.path
        ));
    }
    Ok(Exit::Done)
}

/// Of a variable and a secret with one key, the variable goes first.
pub(super) fn remove(args: &Remove, context: &Context<'_>) -> Outcome {
    let (key, install) = (&args.key, context.install()?);
    let drafts = Drafts::of(&install);
    let team = drafts.team()?;
    // What is in a namespace that nobody declares can be removed too.
    let namespace = match &args.place.role {
        Some(name) if named(&team, key).any(|it| it.namespace.as_ref() == Some(name)) => {
            Some(name.clone())
        }
        _ => args.place.namespace(&team)?,
    };
    let here = named(&team, key).filter(|found| found.namespace == namespace);
    let Some(found) = here.min_by_key(|found| found.address.kind() == Kind::Secret) else {
        let paths = [Kind::Env, Kind::Secret].map(|kind| file_of(kind, namespace.as_deref()).0);
        readable(&team, |problem| paths.contains(&problem.source.path))?;
        return Err(not_there(&team, key, &paths[0]));
    };
    let (path, list) = file_of(found.address.kind(), namespace.as_deref());
    let edited = drafts.edit_yaml(&path, context.dry_run, |file| {
        Ok(vec![match file[list].as_array().map(Vec::len) {
            // The npm release rejects a key with nothing after it.
            Some(1) => (Entry::Key(vec![list.to_owned()]), Some(json!([]))),
            _ => (yaml::item(&[list], "key", key), None),
        }])
    })?;
    drafts::report(&edited, &format!("Removed {}", found.address), context)
}

fn not_there(team: &Team, key: &str, path: &str) -> Error {
    let Some(other) = named(team, key).next() else {
        let known = team.resources.iter().filter(|resource| is_variable(resource));
        return unknown("variable", key, known.map(|resource| resource.address.name()));
    };
    let help = match &other.namespace {
        Some(namespace) => format!("Add `--role {namespace}`."),
        None => "Leave out --role and --project.".to_owned(),
    };
    Error::failed(format!("{key} is not in {path}, but in {}", other.source.path), help)
}

impl Destination {
    /// `None` is the root, which reaches everyone.
    fn namespace(&self, team: &Team) -> Result<Option<String>> {
        if let Some(id) = &self.project {
            return match &placement::of_project(id, team, Axis::Env)?[..] {
                [only] => Ok(Some(only.to_string())),
                [] => Err(Error::refused(
                    format!("the project `{id}` has no env namespace"),
                    format!("Give it `env: [{id}]` under `resources:` in manifest/projects.yaml."),
                )),
                several => Err(Error::refused(
                    format!("the project `{id}` has several env namespaces"),
                    format!("Choose one with --role: {}.", several.join(", ")),
                )),
            };
        }
        let Some(name) = &self.role else { return Ok(None) };
        let mut declared = placement::declared(team, Axis::Env);
        declared.sort();
        if declared.contains(&name.as_str()) {
            return Ok(Some(name.clone()));
        }
        let choice =
            clause(", or choose from: ", (!declared.is_empty()).then(|| commas(declared)), "");
        Err(Error::refused(
            format!(
                "no role or project declares the env namespace `{name}`, so it would reach nobody"
            ),
            format!("List it under `resources.env` in manifest/roles.yaml{choice}."),
        ))
    }
}

fn check_key(key: &str) -> Result<()> {
    // It is not repeated, since it may be `KEY=secret`.
    if !is_variable_name(key) {
        return Err(Error::refused(
            "a key has only letters, digits and `_`, with no digit first",
            "Write the key and the value as two words: `teamai env add KEY VALUE`.",
        ));
    }
    if is_reserved_variable(key) {
        return Err(Error::refused(
            format!("{key} controls the shell, so a team cannot set it"),
            "Choose another name.",
        ));
    }
    Ok(())
}

fn is_variable(resource: &Resource) -> bool {
    matches!(resource.address.kind(), Kind::Env | Kind::Secret)
}

fn named<'a>(team: &'a Team, key: &'a str) -> impl Iterator<Item = &'a Resource> {
    team.resources.iter().filter(move |it| is_variable(it) && it.address.name() == key)
}

/// The file, and the key of its list.
fn file_of(kind: Kind, namespace: Option<&str>) -> (String, &'static str) {
    let (name, list) =
        if kind == Kind::Secret { ("secrets", "secrets") } else { ("env", "variables") };
    (format!("env/{}{name}.yaml", clause("", namespace, "/")), list)
}
