"""The four papers' analyses. For research use only."""
