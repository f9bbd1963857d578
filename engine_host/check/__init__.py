"""Finds faults in a project by reading it. No script or plugin is ever run."""
