"""Stored looks: reading, checking and classifying them. None of this flies."""
