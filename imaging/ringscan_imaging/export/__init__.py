"""Scans and reconstructions, written for other people's tools. Writers need the extra `formats`."""
