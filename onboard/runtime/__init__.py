"""The threads, ports and outputs around the pipeline."""
