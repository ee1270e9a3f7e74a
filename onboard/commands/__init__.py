"""The commands that work with the base install, one module each."""
