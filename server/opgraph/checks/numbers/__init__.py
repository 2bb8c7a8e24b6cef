"""`bad-value`: finds the special numbers that a model stores, and follows them to where they do harm."""
