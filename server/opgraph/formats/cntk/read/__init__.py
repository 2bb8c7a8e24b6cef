"""Recognises a CNTK file, and reads it into a model."""
