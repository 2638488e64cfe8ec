//! Every enclosing scope governs, and the dispatcher fails closed.
