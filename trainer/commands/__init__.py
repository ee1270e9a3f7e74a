"""The commands that need an extra, one module each."""
