"""What can be wrong with a model: the codes, and a problem as it is first reported."""
