//! What each provider renders, on a machine in memory.
#![cfg(unix)]

mod agents;
mod commands;
mod contract;
mod forms;
mod gateways;
mod hooks;
mod machine;
mod managed;
mod manual;
mod meaning;
mod permissions;
mod saved;
mod vendors;
