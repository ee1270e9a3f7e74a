"""Headings and positions from the logs that boats and aircraft keep of themselves."""
