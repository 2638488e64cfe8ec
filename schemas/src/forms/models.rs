//! The files of `models/`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::*;

/// Names that an agent can give as its `model`, and what each stands for in each tool.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "aliases.yaml", transform = or_empty)]
pub(crate) struct Aliases {
    /// By alias name, then by tool id: a model id, or a model with its effort.
    aliases: Option<Map<AliasName, Map<ToolId, Choices>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Choices {
    One(Choice),
    /// The first is used.
    Several(#[schemars(length(min = 1))] Vec<Choice>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Choice {
    Id(Filled),
    WithEffort(Model),
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Model {
    /// The model's id in this tool.
    model: Filled,
    /// How hard it reasons, such as `high`, where the tool has that setting.
    effort: Option<Text>,
}

/// Model gateways that members can point their tools at.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "models.yaml", transform = or_empty)]
pub(crate) struct Profiles {
    /// One entry for each gateway.
    profiles: Option<Vec<Profile>>,
    /// The version of this format: 1.
    version: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Profile {
    /// What members choose it by. Unique in this file.
    id: Filled,
    /// A name for display.
    name: Option<Text>,
    /// The gateway's URL, without `/v1`, credentials, a query or a fragment.
    #[schemars(regex(pattern = r"^(?!.*/v1/*$)https?://[^\s/@?#]+(/[^\s?#]*)?$"))]
    base_url: String,
    /// A placeholder such as `${API_KEY}`. The key itself never enters the repo.
    #[schemars(regex(pattern = r"^\$\{[A-Za-z_][A-Za-z0-9_]*\}$"))]
    api_key: Option<String>,
    /// The models that it serves. The first is the default.
    #[schemars(length(min = 1))]
    model_groups: Vec<ModelGroup>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ModelGroup {
    /// The APIs through which these models answer.
    #[schemars(length(min = 1))]
    protocols: Vec<Protocol>,
    /// Model ids, each listed once in a profile.
    #[schemars(length(min = 1))]
    models: Vec<Filled>,
}
