"""Histological classes from ultrasound."""
