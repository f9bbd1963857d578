"""The bundled project."""
