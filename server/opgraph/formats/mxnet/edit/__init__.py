"""Editing and completion in symbol JSON and in dumps."""
