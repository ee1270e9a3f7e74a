"""Training and updating models, and the looks kept beside them."""
