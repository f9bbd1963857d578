"""Stored entities and accounts, in SQLite."""
