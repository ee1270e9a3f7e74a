"""One decoder per third-party protocol."""
