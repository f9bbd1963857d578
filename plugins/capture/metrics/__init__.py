"""The formulas. Nothing here does I/O, and no memory grows with the length of a session."""
