//! A slip never loosens.
