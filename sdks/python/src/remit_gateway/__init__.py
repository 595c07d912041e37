"""Starts runs on a Remit gateway, and gives each sub-agent a token of its own.

with Orchestrator(issuer=issuer, private_key=key, gateway=url).start_run(user=user, grant={"access": "read"}) as run:
    with run.delegate(task="Read part 1") as reader:
        ...
"""

from ._agent import Agent, DelegateOptions
from ._auth import GatewayAuth
from ._current import current_agent, run_as
from ._errors import (
    ConflictError,
    GatewayUnavailableError,
    InvalidKeyError,
    InvalidTokenError,
    InvalidUsageError,
    NotFoundError,
    RefusedError,
    RemitError,
)
from ._grant import Access, ArgumentGrant, Condition, DelegateGrant, Effect, Grant
from ._model import Approval, ApprovalStatus, Decision, Duration, Limits, Link, PendingApproval, Reason, StatedLimit
from ._orchestrator import Orchestrator, astart_run, start_run

__all__ = [
    "Access", "Agent", "Approval", "ApprovalStatus", "ArgumentGrant", "Condition", "ConflictError", "Decision",
    "DelegateGrant", "DelegateOptions", "Duration", "Effect", "GatewayAuth", "GatewayUnavailableError", "Grant",
    "InvalidKeyError", "InvalidTokenError", "InvalidUsageError", "Limits", "Link", "NotFoundError", "Orchestrator",
    "PendingApproval", "Reason", "RefusedError", "RemitError", "StatedLimit", "astart_run", "current_agent", "run_as",
    "start_run",
]  # fmt: skip
