"""Events to advice, with no I/O."""
