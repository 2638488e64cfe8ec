//! Runs a team's workflows.
