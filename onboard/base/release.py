"""This release's number, which logs and models record. pyproject.toml reads it from here."""

RELEASE = "0.2.0"
#: It wrote no number into its files.
FIRST_RELEASE = "0.1.0"
