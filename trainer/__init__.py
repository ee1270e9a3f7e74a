"""Data to model, and everything else on the ground."""
