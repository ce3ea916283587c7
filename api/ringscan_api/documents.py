"""The API's own JSON documents. Clients import these too, so FastAPI stays out of this module."""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue

from ringscan_acquisition.status import Frozen

Item = TypeVar("Item")
Role = Literal["operator", "viewer"]
TokenName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=64)]
Action = Literal[
    "prepare",
    "start",
    "abort",
    "stop",
    "reset",
    "warmup",
    "shutdown",
    "refused",
    "access_denied",
    "phase",
    "scan_ended",
    "fault",
    "fault_cleared",
    "instrument_lost",
    "token_added",
    "token_revoked",
    "scans_indexed",
    "service_started",
    "service_stopped",
]


class Page(Frozen, Generic[Item]):
    items: list[Item] = Field(description="Newest first.")
    next: str | None = Field(description="Send it as `cursor` for the next page. Null at the end.")


class Problem(Frozen):
    """An RFC 9457 problem document."""

    type: str = Field(description="Stable: match on this.", examples=["urn:ringscan:problem:busy"])
    title: str = Field(examples=["The rig is busy"])
    status: int = Field(examples=[409])
    detail: str = Field(description="The cause, then the remedy.")
    cause: str = Field(examples=["A scan is running."])
    remedy: str = Field(examples=["Wait until it is done, or abort it."])


class AuditEntry(Frozen):
    id: int = Field(description="Rises with each entry, whatever the wall clock does.")
    time_utc: AwareDatetime
    action: Action
    actor: str | None = Field(description="A token's name. Null for the service's own entries.")
    scan_id: str | None
    detail: dict[str, JsonValue]


class TokenRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"name": "ward-screen", "role": "viewer"}]}
    )

    name: TokenName
    role: Role


class Caller(Frozen):
    name: str = Field(examples=["ward-screen"])
    role: Role


class TokenInfo(Caller):
    created_utc: AwareDatetime


class NewToken(TokenInfo):
    token: str = Field(repr=False, description="Shown this once. The service keeps only its hash.")


class Health(Frozen):
    status: Literal["ok"] = "ok"
