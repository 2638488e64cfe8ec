//! The keys and values that each team file may have, as types.
//!
//! No value of them is ever made. They give the JSON Schemas, whose descriptions are their doc
//! comments, and the reader's lists of known keys, so the two cannot drift apart.
#![allow(dead_code)]

pub(crate) mod crew;
pub(crate) mod lists;
pub(crate) mod manifests;
pub(crate) mod models;
pub(crate) mod settings;
pub(crate) mod texts;
pub(crate) mod values;
pub(crate) mod workflow;

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{self, DeserializeOwned, Visitor};

/// A JSON Schema that teamai publishes. It is generated when asked for.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub name: &'static str,
    /// The files that it describes, as globs from the team root. Empty for teamai's own output.
    pub files: &'static [&'static str],
    generate: fn(SchemaGenerator) -> schemars::Schema,
}

impl Schema {
    /// One for each kind of file that a team writes.
    pub const TEAM_FILES: &[Schema] = &[
        Self::of::<settings::Settings>("teamai", &["teamai.yaml"]),
        Self::of::<manifests::Roles>("roles", &["manifest/roles.yaml"]),
        Self::of::<manifests::Projects>("projects", &["manifest/projects.yaml"]),
        Self::of::<manifests::Members>("members", &["manifest/members.yaml"]),
        Self::of::<manifests::Tags>("tags", &["tags.yaml"]),
        Self::of::<settings::Scoring>("scoring", &["scorers/scoring.yaml"]),
        Self::of::<texts::Agent>("agent", &["agents/**/*.yaml"]),
        Self::of::<lists::Hooks>("hooks", &["hooks/**/hooks.yaml"]),
        Self::of::<lists::Permissions>("permissions", &["permissions/**/permissions.yaml"]),
        Self::of::<lists::Servers>("mcp", &["mcp/**/mcp.yaml"]),
        Self::of::<lists::Variables>("env", &["env/**/env.yaml"]),
        Self::of::<lists::Secrets>("secrets", &["env/**/secrets.yaml"]),
        Self::of::<models::Aliases>("aliases", &["models/**/aliases.yaml"]),
        Self::of::<models::Profiles>("models", &["models/**/models.yaml"]),
        Self::of::<texts::Skill>("skill", &["skills/**/SKILL.md"]),
        Self::of::<texts::Command>("command", &["commands/**/*.md"]),
        Self::of::<texts::Rule>("rule", &["rules/**/*.md"]),
        Self::of::<workflow::Workflow>("workflow", &["workflows/*.yaml"]),
    ];

    /// It may be kept anywhere, so it is no team file.
    pub const CREW_PLAN: Schema = Self::of::<crew::CrewPlan>("crew", &["**/*.crew.yaml"]);

    pub const fn of<T: JsonSchema>(name: &'static str, files: &'static [&'static str]) -> Self {
        Self { name, files, generate: SchemaGenerator::into_root_schema_for::<T> }
    }

    /// In draft 7, which every editor's YAML support reads.
    pub fn to_json(&self) -> serde_json::Value {
        let draft = SchemaSettings::draft07();
        let settings = match self.files {
            [] => draft.for_serialize(),
            _ => draft.with(|settings| settings.inline_subschemas = true),
        };
        let mut schema = (self.generate)(settings.into_generator());
        // Frontmatter may have other keys, and so may the output of a later teamai.
        if self.files.iter().any(|glob| glob.ends_with(".yaml")) {
            refuse_other_keys(&mut schema);
        }
        schema.to_value()
    }
}

fn refuse_other_keys(schema: &mut schemars::Schema) {
    if schema.get("type").and(schema.get("properties")).is_some() {
        schema.insert("additionalProperties".to_owned(), false.into());
    }
    transform_subschemas(&mut refuse_other_keys, schema);
}

/// The keys of a mapping, in the order declared. serde hands them to whoever it asks for a struct.
pub(crate) fn keys<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut fields = Fields(&[]);
    let _ = T::deserialize(&mut fields);
    fields.0
}

struct Fields(&'static [&'static str]);

impl<'de> de::Deserializer<'de> for &mut Fields {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom(""))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
