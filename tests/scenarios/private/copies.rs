//! A secret is left nowhere, and goes only where it was meant to.
