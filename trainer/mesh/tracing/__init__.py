"""Rays, bounces and edges: from a mesh to its echoes."""
