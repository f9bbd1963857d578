"""The `engine-host` command."""
