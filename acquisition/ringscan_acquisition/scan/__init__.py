"""One scan, from prepare to save."""
