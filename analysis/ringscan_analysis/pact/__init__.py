"""The PACT paper's analysis."""
