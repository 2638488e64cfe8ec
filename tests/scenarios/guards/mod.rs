//! Guards hold, or say that they do not.

mod calls;
mod doctor;
mod scopes;
mod slips;
