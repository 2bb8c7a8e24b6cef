"""The checks, and the findings that they make. A function here becomes a check by a decorator of `registry.py`."""
