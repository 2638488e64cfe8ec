//! From an agent's transcript to the team's archive.
