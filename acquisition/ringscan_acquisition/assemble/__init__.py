"""Joins blocks, energies and heights into labelled frames. Pure: no clock and no I/O."""
