"""Meshes: built in or read from files, scaled and afloat."""
