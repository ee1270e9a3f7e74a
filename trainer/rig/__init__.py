"""The bench rig: a simulated world played to the real onboard loop."""
