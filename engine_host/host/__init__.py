"""The host: it boots a project, steps it and stops it."""
