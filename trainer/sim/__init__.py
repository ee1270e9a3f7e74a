"""The simulated world: boats, sea, radar and aircraft."""
