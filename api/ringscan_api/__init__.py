"""The REST service, and the supervisor of the instrument process."""
