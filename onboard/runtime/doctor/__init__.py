"""Checks before a flight: the settings, the ports, what comes out of them, and the speed."""
