"""The Ultrasonix SonixDAQ, through its vendor's library. See docs/sonixdaq.md."""
