"""Hook specifications, plugin discovery and hook calls."""
