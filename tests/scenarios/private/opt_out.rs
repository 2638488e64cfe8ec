//! "No" means no, however it is spelt.
