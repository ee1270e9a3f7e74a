"""The simulated flight, with no I/O."""
