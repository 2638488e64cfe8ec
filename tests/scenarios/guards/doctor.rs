//! Managed policy is read, and doctor proves each deny.
