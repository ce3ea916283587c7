"""The daily check: a point phantom's scan, measured and compared with a baseline."""
