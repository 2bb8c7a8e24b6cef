"""Keeps a model up to date with its text, without reading all of it again."""
