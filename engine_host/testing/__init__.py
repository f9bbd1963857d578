"""The pytest kit. pytest loads it by its entry point in every run, so it imports little until it is used."""
