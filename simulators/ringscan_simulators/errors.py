"""How the bench says no."""


class BenchError(Exception):
    """The bench cannot start. The message gives the cause and the remedy."""


class BadFault(ValueError):
    """The request names no fault, device or value that the bench knows."""
