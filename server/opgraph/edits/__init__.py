"""Fixes and refactorings, as text edits. They are decided here for every format, and spelt by its Writer."""
