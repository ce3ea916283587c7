"""Elastography: how much each part of a cross-section deforms with breathing."""
