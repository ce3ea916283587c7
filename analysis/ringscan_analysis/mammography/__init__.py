"""Mammographic texture risk."""
