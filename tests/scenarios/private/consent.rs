//! New code, a new host and a new use of a stored value wait for the member.
