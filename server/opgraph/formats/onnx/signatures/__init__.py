"""Operators as their schemas state them: what a node is checked against, and what hovers show."""
