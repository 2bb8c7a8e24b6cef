"""A binary as text that can be edited, and any text back into a binary. Weights only ever pass from file to file."""
