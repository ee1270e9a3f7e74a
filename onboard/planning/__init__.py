"""Where to look next: what a look is worth, which way to fly, and how to get there."""
