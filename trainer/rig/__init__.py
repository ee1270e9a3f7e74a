"""The bench rig: the processes and ports that play a world to the loop, and verdicts."""
