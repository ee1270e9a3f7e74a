"""Importing field recordings."""
