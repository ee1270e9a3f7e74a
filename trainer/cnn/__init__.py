"""Training the convolutional networks, and exporting them to ONNX."""
