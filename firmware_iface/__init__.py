"""Bytes to typed samples and back: framing, device decoders, ports and the flight log."""
