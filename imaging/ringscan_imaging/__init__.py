"""Reconstruction, pictures and scan checks."""
