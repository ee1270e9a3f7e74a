"""Samples to advice: everything that runs on the companion computer."""
