//! All that leaves passes the secret gate.
