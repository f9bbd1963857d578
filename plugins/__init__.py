"""The first-party plugins. Each uses only the names that `engine_host` exports."""
