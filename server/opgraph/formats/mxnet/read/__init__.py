"""Recognises an MXNet file, and reads it into a model."""
