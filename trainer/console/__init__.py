"""The crew's page, served on the ground."""
