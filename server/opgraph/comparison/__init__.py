"""Compares two models by their structure. `compare.py` has the steps, and `docs/diff.md` the method."""
