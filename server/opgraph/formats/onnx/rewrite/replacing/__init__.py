"""Replacing one node by others that compute the same, for `--opset` and `--target`."""
