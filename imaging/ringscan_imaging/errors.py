class ImagingError(Exception):
    """A scan cannot be reconstructed as asked. The message gives the cause and the remedy."""
