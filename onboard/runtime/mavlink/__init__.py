"""What the loop says over MAVLink. Importing any of it needs the `devices` extra."""
