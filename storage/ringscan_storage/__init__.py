"""Scans on disk: writing, reading, recovering and verifying them."""
