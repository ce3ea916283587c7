"""One subject's findings, gathered from the results of every analysis."""
