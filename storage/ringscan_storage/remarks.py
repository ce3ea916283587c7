"""What people add to a scan afterwards. Clients import these too, so NumPy stays out."""

from pydantic import AwareDatetime, BaseModel, ConfigDict


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True)


class Note(_Model):
    time_utc: AwareDatetime
    author: str
    text: str


class Identity(_Model):
    subject: str | None
    side: str | None


class Correction(_Model):
    time_utc: AwareDatetime
    author: str
    reason: str
    old: Identity
    new: Identity
