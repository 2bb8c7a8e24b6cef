"""opgraph: a language server for neural-network graphs."""
