//! The files of `manifest/`, and `tags.yaml`.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::values::*;
use crate::Axis;

/// The roles that members can have, and the namespaces that each activates.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "manifest/roles.yaml", extend("required" = ["roles"]))]
pub(crate) struct Roles {
    /// The version of this format: 1.
    version: Option<Text>,
    /// One entry for each role.
    roles: Option<Vec<Group<Filled>>>,
    /// Accepted, and not used.
    defaults: Option<Anything>,
}

/// The projects that a directory can belong to, and the namespaces that each activates.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "manifest/projects.yaml", extend("required" = ["projects"]))]
pub(crate) struct Projects {
    /// The version of this format: 1.
    version: Option<Text>,
    /// One entry for each project.
    projects: Option<Vec<Group<ProjectId>>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Group<Id = Filled> {
    /// What members choose it by. Unique in this file.
    id: Id,
    /// A name for display.
    name: Option<Text>,
    /// Whom or what it is for.
    description: Option<Text>,
    /// The namespaces that it activates, by type of resource.
    resources: Option<Resources>,
}

#[derive(Deserialize)]
struct Resources;

impl JsonSchema for Resources {
    fn schema_name() -> Cow<'static, str> {
        "Resources".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let property = |&key: &&str| {
            let folder = match key {
                "knowledge" => "rules/` and `claudemd",
                "wiki" => "teamwiki/evidence/code",
                key => key,
            };
            let mut schema = generator.subschema_for::<Option<Vec<Namespace>>>();
            schema.insert("description".to_owned(), format!("Folders of `{folder}/`.").into());
            (key.to_owned(), schema.to_value())
        };
        let properties: serde_json::Map<_, _> = Axis::KEYS.iter().map(property).collect();
        json_schema!({ "type": "object", "properties": properties })
    }
}

/// Assigns roles. While this file exists, members cannot choose their own.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "manifest/members.yaml")]
#[schemars(extend("anyOf" = [{ "required": ["members"] }, { "required": ["default"] }]))]
pub(crate) struct Members {
    /// The version of this format: 1.
    version: Option<Text>,
    /// Role ids by username, the primary role first.
    members: Option<Map<Text, Option<Names>>>,
    /// The roles of anyone who is not listed.
    default: Option<Names>,
}

/// Tags that members can subscribe to.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "tags.yaml", transform = or_empty)]
pub(crate) struct Tags {
    /// Tags by the name of a skill's folder. A subscription adds the skill.
    skills: Option<Map<Text, Vec<Text>>>,
    /// Tags by a rule's path under `rules/`. A member with other subscriptions loses the rule.
    rules: Option<Map<Text, Vec<Text>>>,
}
