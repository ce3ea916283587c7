"""Who may call. Tokens are checked from memory, so that a Stop never waits for the disk."""

import hashlib
import secrets
from datetime import UTC, datetime

from ringscan_api.documents import Caller, NewToken, Role, TokenInfo
from ringscan_api.limits import MAX_TOKENS
from ringscan_api.problems import ProblemError
from ringscan_api.records.database import Database

OWNER = Caller(name="operator", role="operator")
"""Holds the token that the service was started with. It is not stored, and cannot be revoked."""


class Tokens:
    def __init__(self, database: Database, owner_token: str) -> None:
        self._database = database
        self._owner_hash = _hash(owner_token)
        self._named: dict[str, TokenInfo] = {}

    async def load(self) -> None:
        rows = await self._database.read("SELECT * FROM tokens ORDER BY rowid")
        self._named = {row["sha256"]: TokenInfo.model_validate(dict(row)) for row in rows}

    def identify(self, token: str) -> Caller | None:
        # Hashes are compared, so the time taken tells nothing about a token.
        digest = _hash(token)
        return OWNER if digest == self._owner_hash else self._named.get(digest)

    def still_valid(self, caller: Caller) -> bool:
        return caller is OWNER or any(caller is known for known in self._named.values())

    def newest_first(self) -> list[TokenInfo]:
        return list(reversed(self._named.values()))

    async def add(self, name: str, role: Role) -> NewToken:
        if name.lower() in {known.name.lower() for known in (OWNER, *self._named.values())}:
            raise ProblemError(
                "token-not-added", f"There is already a token named {name}.", "Choose another name."
            )
        if len(self._named) >= MAX_TOKENS:
            raise ProblemError(
                "token-not-added", f"There are {MAX_TOKENS} tokens already.", "Revoke one first."
            )
        token = secrets.token_urlsafe(32)
        info = TokenInfo(name=name, role=role, created_utc=datetime.now(UTC))
        self._named[_hash(token)] = info
        self._database.write(
            "INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?)",
            (name, role, _hash(token), info.created_utc.isoformat()),
        )
        try:
            await self._database.flush()
        except ProblemError:
            self.revoke(name)
            raise
        return NewToken(**info.model_dump(), token=token)

    def revoke(self, name: str) -> None:
        """Takes effect at once, even if the disk has failed."""
        kept = {digest: known for digest, known in self._named.items() if known.name != name}
        if len(kept) == len(self._named):
            # The name is not quoted: it may be the secret itself, and refusals are logged.
            raise ProblemError(
                "unknown-token",
                "No token that can be revoked has that name.",
                "`ringscan token list` shows those that can.",
            )
        self._named = kept
        self._database.write("DELETE FROM tokens WHERE name = ?", (name,))


def _hash(token: str) -> str:
    # Stored tokens hold 256 random bits, so a fast hash with no salt is enough.
    return hashlib.sha256(token.encode()).hexdigest()
