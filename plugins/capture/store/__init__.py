"""One SQLite file for each session, under `sessions/` in the data folder."""
