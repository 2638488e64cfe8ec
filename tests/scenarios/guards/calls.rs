//! A call is judged by what it does, in every tool's own terms.
