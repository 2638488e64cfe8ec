//! Says whether a run is ready, and what it would cost.
