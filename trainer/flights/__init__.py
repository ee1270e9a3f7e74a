"""Flight logs on the ground: reading, exporting and calibrating from them."""
