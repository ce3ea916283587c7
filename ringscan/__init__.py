"""Control and acquisition for panoramic breast photoacoustic CT."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ringscan.client import ApiError, Client, ClientError, Unreachable

__all__ = ["ApiError", "Client", "ClientError", "Unreachable"]


def __getattr__(name: str) -> object:
    """Imports on first use, as every command passes through here and most need no client."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ringscan import client

    return getattr(client, name)
