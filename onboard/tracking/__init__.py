"""Frames and poses to contacts."""
