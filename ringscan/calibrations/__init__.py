"""Turns bursts into changes to a rig file, and saves them. docs/calibration.md is the guide."""
