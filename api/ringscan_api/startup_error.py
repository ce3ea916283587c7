class StartupError(Exception):
    """The service cannot run. The message names the cause and the remedy."""
