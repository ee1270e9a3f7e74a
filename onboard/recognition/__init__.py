"""Features to a belief about the boat."""
