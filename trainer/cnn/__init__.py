"""Training the convolutional networks, and exporting them to ONNX."""

import os

# Read when torch loads. Threads that spin while they wait make a busy machine ten times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
