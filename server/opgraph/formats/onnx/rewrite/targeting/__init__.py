"""`--target T`: the least change that makes a model load in a runtime."""
