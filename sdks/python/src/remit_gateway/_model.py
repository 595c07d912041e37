"""What the gateway answers with. Times are seconds since the epoch, as in a token."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any, Literal, TypedDict, TypeVar

from typing_extensions import Required

from ._grant import Grant

Duration = float | str | timedelta
"""Seconds, a timedelta, or a text such as `90s`, `15m` or `1h30m`."""

ApprovalStatus = Literal["pending", "approved", "denied", "used", "expired", "revoked", "withdrawn"]

_Shape = TypeVar("_Shape", "Reason", "PendingApproval", "Approval", "StatedLimit")


class Link(TypedDict, total=False):
    """One delegation of a token's chain."""

    agent: Required[str]
    exp: Required[float]
    type: str
    task: str
    grant: Grant
    self_grant: Grant
    quarantine: bool


@dataclass(frozen=True)
class Reason:
    rule: str
    message: str
    source: str | None = None


@dataclass(frozen=True)
class PendingApproval:
    id: str
    expires_at: float


@dataclass(frozen=True)
class Decision:
    """The gateway's answer about one action. It is true only when the action is allowed."""

    id: str
    outcome: Literal["allow", "deny", "ask"]
    reasons: tuple[Reason, ...] = ()
    warnings: tuple[Reason, ...] = ()
    approval: PendingApproval | None = None

    @property
    def allowed(self) -> bool:
        return self.outcome == "allow"

    def __bool__(self) -> bool:
        return self.allowed

    def explain(self) -> str:
        """The text that a refused agent reads."""
        why = " ".join(f"{reason.message} [{reason.rule}]" for reason in self.reasons)
        if self.outcome != "ask" or not self.approval:
            return f"Refused by Remit: {why}"
        return (
            f"Held by Remit: {why} Nothing was done. Report that approval {self.approval.id} is pending; "
            "once a person grants it, repeat exactly this call."
        )


@dataclass(frozen=True)
class Approval:
    """An action that is held for a person, and what became of it."""

    id: str
    status: ApprovalStatus
    scope: Literal["call", "agent"]
    action: str
    agent: list[str]
    run: str
    user: str
    requested_at: float
    expires_at: float
    reasons: tuple[Reason, ...] = ()
    arguments: object = None
    instruction: str | None = None
    type: str | None = None
    task: str | None = None
    by: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class StatedLimit:
    """A limit that a person stated. It has no grant when it can only be passed on."""

    kind: str
    words: str
    summary: str
    handling: Literal["enforce", "ask", "pass-on"]
    grant: Grant | None = None
    paths: list[str] = field(default_factory=list)
    until_agreed: bool = False


@dataclass(frozen=True)
class Limits:
    limits: list[StatedLimit]
    summary: str


def read_decision(json: Mapping[str, Any]) -> Decision:
    approval = _read(PendingApproval, json["approval"]) if json.get("approval") else None
    return Decision(json["id"], json["outcome"], _reasons(json["reasons"]), _reasons(json["warnings"]), approval)


def read_approval(json: Mapping[str, Any]) -> Approval:
    return _read(Approval, {**json, "reasons": _reasons(json["reasons"])})


def read_limits(json: Mapping[str, Any]) -> Limits:
    limits = [_read(StatedLimit, {**it, "until_agreed": it.get("untilAgreed", False)}) for it in json["limits"]]
    return Limits(limits, json["summary"])


def _reasons(json: list[Mapping[str, Any]]) -> tuple[Reason, ...]:
    return tuple(_read(Reason, it) for it in json)


def _read(shape: type[_Shape], json: Mapping[str, Any]) -> _Shape:
    """Leaves out the members that a newer gateway has added."""
    return shape(**{it.name: json[it.name] for it in fields(shape) if it.name in json})
