"""One folder for each framework, and what they have in common."""
