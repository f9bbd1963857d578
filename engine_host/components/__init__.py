"""The engine components: their callbacks and their `KBEngine` modules."""
