"""Field recordings in, and flights out to other programs."""
