"""Radar scattering from triangle meshes."""
