"""The parts of `opgraph dump`: which statements it shows, and its text for people."""
