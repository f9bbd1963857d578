"""Modules that scripts import by their bare names. They load only as script modules."""
