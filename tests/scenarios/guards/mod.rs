//! Guards hold, or say that they do not.

mod asks;
mod calls;
mod doctor;
mod scopes;
mod slips;
