//! `teamai tags`: lists tags, subscribes to them, and drafts edits of tags.yaml.

use std::collections::BTreeMap;

use teamai_core::Config;
use teamai_documents::Entry;
use teamai_publish::Drafts;
use teamai_schemas::About;

use crate::prelude::*;
use crate::selection::{check_known, choose, readable, toggled, unknown};
use crate::yaml::{self, spells};

/// List the team's tags, subscribe to some, or tag a resource
///
/// A subscription adds every skill with that tag, and drops tagged rules that have none of yours.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the team's tags
    List,
    /// Subscribe to tags
    Subscribe {
        /// Tags that `teamai tags` lists
        #[arg(required = true, value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// End subscriptions
    Unsubscribe {
        /// Tags that you subscribe to
        #[arg(required = true, value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// Tag a skill or a rule, in your draft of tags.yaml
    Add(Tagging),
    /// Take tags off a skill or a rule, in your draft of tags.yaml
    Remove(Tagging),
}

#[derive(clap::Args)]
pub(crate) struct Tagging {
    /// The kind of resource
    #[arg(value_name = "TYPE", value_parser = ["skills", "rules"])]
    section: String,
    /// Its name, such as deploy or web/style
    name: String,
    /// The tags
    #[arg(required = true, value_delimiter = ',')]
    tags: Vec<String>,
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    match command.unwrap_or(&Command::List) {
        Command::Subscribe { tags } => subscribe(tags, true, context),
        Command::Unsubscribe { tags } => subscribe(tags, false, context),
        Command::Add(tagging) => draft(&context.install()?, tagging, true, context),
        Command::Remove(tagging) => draft(&context.install()?, tagging, false, context),
        Command::List => list(&context.install()?, context),
    }
}

fn subscribe(tags: &[String], on: bool, context: &Context<'_>) -> Outcome {
    let check = |team: &Team, config: &Config| {
        let new = tags.iter().filter(|tag| !config.subscribed_tags.contains(tag)).cloned();
        check_known("tag", &Vec::from_iter(new), &Vec::from_iter(tagged(team).into_keys()))
            .or_else(|error| readable(team, |it| it.about == About::Tags).and(Err(error)))
    };
    let edit = |it: &Config| vec![("subscribedTags", toggled(&it.subscribed_tags, tags, on))];
    let verb = if on { "Subscribed to" } else { "Unsubscribed from" };
    choose(context, &format!("{verb} {}", commas(tags)), check, edit)
}

fn draft(install: &Install, tagging: &Tagging, on: bool, context: &Context<'_>) -> Outcome {
    let Tagging { section, name, tags } = tagging;
    let (kind, name) = match section.as_str() {
        "skills" => (Kind::Skill, name.rsplit('/').next().unwrap_or(name)),
        _ => (Kind::Rule, name.strip_suffix(".md").unwrap_or(name)),
    };
    let tags: Vec<&str> = tags.iter().map(|tag| tag.trim()).collect();
    if tags.contains(&"") {
        return Err(Error::failed("a tag cannot be empty", "Write them as in web,testing."));
    }
    let (drafts, address) = (Drafts::of(install), Address::new(kind, name));
    let team = drafts.team()?;
    let addresses = team.resources.iter().map(|it| &it.address).filter(|it| it.kind() == kind);
    let listed = tagged(&team).values().flatten().any(|tagged| *tagged == address);
    if !addresses.clone().any(|known| *known == address) && (on || !listed) {
        return Err(unknown(kind.prefix(), name, addresses.map(Address::name)));
    }
    let edited = drafts.edit_yaml("tags.yaml", context.dry_run, |file| {
        let written = format!("{name}.md");
        let has_ending = kind == Kind::Rule && file[section].get(&written).is_some();
        let key = if has_ending { written } else { name.to_owned() };
        let old = yaml::items(&file[section][&key]);
        let mut new = old.clone();
        for tag in &tags {
            if !on {
                new.retain(|item| !spells(item, tag));
            } else if !new.iter().any(|item| spells(item, tag)) {
                new.push(json!(tag));
            }
        }
        let entry = Entry::Key(vec![section.clone(), key]);
        let value = (!new.is_empty()).then(|| json!(new));
        Ok(Vec::from_iter((new != old).then_some((entry, value))))
    })?;
    let what = format!("{} {address}", if on { "Tagged" } else { "Untagged" });
    super::drafts::report(&edited, &what, context)
}

fn tagged(team: &Team) -> BTreeMap<&str, Vec<Address>> {
    let skills = team.tags.skills.iter().map(|(name, tags)| (Kind::Skill, name, tags));
    let rules = team.tags.rules.iter().map(|(name, tags)| (Kind::Rule, name, tags));
    grouped(skills.chain(rules).flat_map(|(kind, name, tags)| {
        tags.iter().map(move |tag| (tag.as_str(), Address::new(kind, name)))
    }))
}

fn list(install: &Install, context: &Context<'_>) -> Outcome {
    let (ui, team) = (context.ui, install.team()?.team);
    let exit = context.errors(team.problems.iter().filter(|problem| problem.about == About::Tags));
    let tagged = tagged(&team);
    let subscribed = |tag: &str| install.config.subscribed_tags.iter().any(|own| own == tag);
    if ui.json {
        let tags = tagged.iter().map(|(tag, resources)| json!({"tag": tag, "subscribed": subscribed(tag), "resources": resources}));
        ui.print_report(json!({"tags": tags.collect::<Vec<_>>()}))?;
    } else if tagged.is_empty() && exit == Exit::Done {
        ui.line("The team has no tags. They are declared in tags.yaml.");
    } else {
        let row = |(tag, resources): (&&str, &Vec<Address>)| {
            vec![format!("{} {tag}", if subscribed(tag) { "*" } else { " " }), commas(resources)]
        };
        ui.titled_table("The team's tags (* subscribed)", tagged.iter().map(row));
    }
    Ok(exit)
}
