"""Where the service listens, and whom it answers."""

import ipaddress
import re
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from ringscan_api.startup_error import StartupError

OWN_HEADER = "ringscan-api"
"""On every answer, so that a client never takes another server's 200 for a confirmed stop."""

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_NAME = r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?"
_ORIGIN = re.compile(rf"https?://({_NAME}|\[[0-9a-f:]+\])(:[0-9]{{1,5}})?")


@dataclass(frozen=True)
class Endpoint:
    """Raises ValueError for a setting that is wrong, or that would expose the rig."""

    host: str
    port: int
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.tls_cert is None and (self.tls_key or not is_loopback(self.host)):
            raise ValueError(
                f"Listening on {self.host!r} needs TLS, or tokens and patients' data would cross "
                "the network in the clear. Give --tls-cert and --tls-key."
                if self.tls_key is None
                else "--tls-key needs --tls-cert too."
            )
        for name in self.allowed_hosts:
            if not re.fullmatch(_NAME, name.lower()):
                raise ValueError(
                    f"--allow-host {name!r} is not a host name. Give one such as "
                    "rig.example.org, with no port and no wildcard."
                )
        for given, origin in zip(self.allowed_origins, self.origins, strict=True):
            if not _ORIGIN.fullmatch(origin):
                raise ValueError(
                    f"--allow-origin {given!r} is not an origin. Give one such as "
                    "https://console.example.org, with no path and no wildcard."
                )
        if self.tls_cert:
            try:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(self.tls_cert, self.tls_key, password="")
            except OSError as error:
                raise ValueError(
                    f"The TLS certificate or key cannot be loaded: {error}. Give PEM files that "
                    "belong together, the key without a password."
                ) from error

    @property
    def hosts(self) -> frozenset[str]:
        names = (*_LOOPBACK_NAMES, self._public_name, self.host, *self.allowed_hosts)
        return frozenset(name.lower() for name in names) - {"", "0.0.0.0", "::"}

    @property
    def origins(self) -> tuple[str, ...]:
        """As a browser sends them: lower case, with no final slash and no default port."""
        origins = (origin.lower().removesuffix("/") for origin in self.allowed_origins)
        return tuple(
            origin.removesuffix(":443" if origin.startswith("https") else ":80")
            for origin in origins
        )

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise StartupError(
                f"Cannot listen on {self.host} port {self.port}: {error.strerror}. "
                "If another service is running there, end it or choose another --port."
            ) from error

    def url(self, listener: socket.socket) -> str:
        name = f"[{self._public_name}]" if ":" in self._public_name else self._public_name
        return f"{'https' if self.tls_cert else 'http'}://{name}:{listener.getsockname()[1]}"

    @property
    def _public_name(self) -> str:
        if self.allowed_hosts and self.tls_cert:
            return self.allowed_hosts[0]
        if self.host.lower() == "localhost" and not self.tls_cert:
            return "127.0.0.1"
        return socket.gethostname() if self.host in ("", "0.0.0.0", "::") else self.host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
