//! What a provider's file is written with.

pub(super) use std::path::{Path, PathBuf};

pub(super) use serde_json::{Map, Value, json};
pub(super) use teamai_documents::{Entry, Format, Select};
pub(super) use teamai_plans::{Content, Document, Notice};
pub(super) use teamai_schemas::{
    Anchor, Event, Kind, Mode, Permission, RuleEffect, Server, Subject, Transport,
};

pub(super) use super::grammars;
pub(super) use crate::facts::{USER_ONLY, profile};
pub(super) use crate::layout::*;
pub(super) use crate::output::{SharedFile, item, keys};
pub(super) use crate::provider::HookEntries;
pub(super) use crate::shapes::agent::*;
pub(super) use crate::shapes::command::{CommandFile, Commands};
pub(super) use crate::shapes::hook;
pub(super) use crate::shapes::permission::*;
pub(super) use crate::shapes::rule::RuleFile;
pub(super) use crate::shapes::server::*;
pub(super) use crate::{Facts, Output, Provider, Scope, Slot, Support, bridges};
