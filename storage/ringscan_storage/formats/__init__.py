"""Other people's data, turned into scans. Nothing is imported here: some readers need an extra."""
