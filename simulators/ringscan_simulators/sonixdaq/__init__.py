"""A stand-in for the SonixDAQ: a C library with the vendor's calls, and the units behind it."""
