"""Self-contained HTML reports of a model or a flight."""
