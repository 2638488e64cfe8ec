//! What nearly every command uses: its context, the error, the main types of a team, and the helpers
//! for output. A command's other imports are then what is particular to it.

pub(crate) use serde_json::{Value, json};
pub(crate) use teamai_base::{Error, Machine, Result};
pub(crate) use teamai_core::Install;
pub(crate) use teamai_schemas::{Address, Kind, Resource, Team, listed};

pub(crate) use crate::context::{Context, Exit, Outcome};
pub(crate) use crate::ui::Ui;
pub(crate) use crate::words::*;
