"""Fitting each method's tables, one module per method."""
