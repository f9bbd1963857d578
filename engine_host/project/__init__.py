"""What a project holds on disk: settings, definitions and scripts."""
