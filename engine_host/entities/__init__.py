"""Entities, their typed properties and their calls."""
