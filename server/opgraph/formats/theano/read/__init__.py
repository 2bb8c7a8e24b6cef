"""Recognises a Theano file, and reads it into a model."""
