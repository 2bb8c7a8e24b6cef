"""The one vocabulary that every format is read into."""
