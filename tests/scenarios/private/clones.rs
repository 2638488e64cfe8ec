//! What arrives by clone or checkout only tightens the built-in agent.
