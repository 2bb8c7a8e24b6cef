"""The inference engine, and the shape arithmetic that all frameworks share."""
