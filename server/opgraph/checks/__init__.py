"""The rules, and the findings they make."""
