"""How a client finds the services that its user runs on this machine, and their token."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import psutil

DEFAULT_PORT = 8750


def token_from_environment() -> str | None:
    return os.environ.get("RINGSCAN_TOKEN", "").strip() or None


def url_from_environment() -> str | None:
    return os.environ.get("RINGSCAN_URL", "").strip() or None


def token_path() -> Path:
    return platformdirs.user_state_path("ringscan", appauthor=False) / "token"


def stored_token() -> str | None:
    try:
        return token_path().read_text(encoding="utf-8-sig").strip() or None
    except FileNotFoundError:
        return None


def ensure_stored_token() -> str:
    """The token lasts across restarts, so that an open console signs in again by itself."""
    path = token_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    path.touch()
    path.chmod(0o600)
    token = stored_token()
    if token is None:
        token = secrets.token_urlsafe(32)
        path.write_text(token, encoding="utf-8")
    return token


@contextmanager
def announced(url: str) -> Iterator[None]:
    """Tell this user's clients that this process answers at `url`, to the stored token."""
    path = token_path().with_name(f"service-{os.getpid()}.json")
    path.write_text(json.dumps({"url": url, "pid": os.getpid()}), encoding="utf-8")
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def running_urls() -> list[str]:
    """A killed service leaves its note behind, and anyone may have taken its port since."""
    urls = set()
    for path in token_path().parent.glob("service-*.json"):
        with suppress(OSError, ValueError, psutil.Error):  # It has ended, or is just starting.
            note = json.loads(path.read_text(encoding="utf-8"))
            process = psutil.Process(note["pid"])
            port = int(note["url"].rpartition(":")[2])
            if process.username() == psutil.Process().username() and any(
                connection.status == psutil.CONN_LISTEN and connection.laddr.port == port
                for connection in process.net_connections("tcp")
            ):
                urls.add(note["url"])
    return sorted(urls)
