"""Models as files: finding them, reading them, their settings, and keeping them up to date."""
