"""The cell side of entities: spaces, ranges, views and movement."""
