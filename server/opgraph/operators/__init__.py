"""What all formats share in defining an operator and in applying it to a node."""
