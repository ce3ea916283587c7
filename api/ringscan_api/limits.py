"""Every limit on a request. docs/api.md states them."""

MAX_BODY_BYTES = 16_384
MAX_NESTING = 8
MAX_TARGET_BYTES = 2048
DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 200
MAX_LISTENERS = 100
MAX_EVENTS_BEHIND = 50
MAX_WAITING_CHECKS = 16
MAX_TOKENS = 200
PEER_PATIENCE_S = 10.0
"""A peer is cut off if it takes this long to send a request, or reads nothing for it."""
