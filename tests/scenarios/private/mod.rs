//! Private by default: nothing leaves a machine, and nothing runs on it, without a say.

mod clones;
mod consent;
mod copies;
mod gate;
mod opt_out;
mod serving;
