"""Classifiers as they run in flight, one module per method."""
