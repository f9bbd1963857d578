"""The `KBEngine` functions that have nothing to do with entities."""
