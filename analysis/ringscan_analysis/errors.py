class AnalysisError(Exception):
    """Input that cannot be analysed as asked. The message gives the cause and the remedy."""
