"""Recording a flight, and replaying it."""
