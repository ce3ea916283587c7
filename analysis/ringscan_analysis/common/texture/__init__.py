"""Texture inside a 2D mask, by IBSI's definitions unless a docstring says otherwise.

Matrices are built from *levels*: an integer image that holds 1 to `level_count` inside the mask
and 0 outside it. `levels` makes one. A feature that is undefined for an image is NaN.
"""
