"""Scans on digitisers that record into their own memory, and are downloaded after the light."""
