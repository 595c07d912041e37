"""What an agent asks of the gateway with its own token. `Agent` adds how that token is made, renewed and ended."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import anyio

from ._flow import Flow, Step, awaitable, blocking
from ._grant import Grant
from ._model import (
    Approval,
    ApprovalStatus,
    Decision,
    Duration,
    Limits,
    Link,
    read_approval,
    read_decision,
    read_limits,
)
from ._prose import well_formed
from ._token import seconds_of

_POLL_SECONDS = 0.5


class AgentRequests(ABC):
    _instruction: str | None
    """The run's whole instruction, if this process started the run. The token may have lost the middle of it."""

    @property
    @abstractmethod
    def chain(self) -> list[Link]: ...

    @abstractmethod
    def _ask(
        self, method: str, route: str, body: Mapping[str, object] | None = None, expects: str | None = None
    ) -> Flow[dict[str, Any]]: ...

    def _decide(
        self,
        tool: str,
        arguments: Mapping[str, object] | None = None,
        *,
        to: "AgentRequests | None" = None,
        cwd: str | None = None,
    ) -> Flow[Decision]:
        """Asks about a tool outside MCP. `to` is the agent that gets a message, and `cwd` is where the tool runs."""
        recipient = to and [link["agent"] for link in to.chain]
        body = {"tool": tool, "arguments": dict(arguments or {}), "to": recipient, "cwd": cwd}
        return read_decision((yield from self._ask("POST", "/v1/decide", body, "decision"))["decision"])

    def _narrow(self, grant: Grant) -> Flow[str]:
        """Binds the whole run from now on, and returns the narrowing's id. Only the root can."""
        return str((yield from self._ask("POST", "/v1/run/narrow", {"grant": grant}, "id"))["id"])

    def _read_limits(self, instruction: str | None = None, *, folder: str | None = None) -> Flow[Limits]:
        """Reads the limits that a text states, by default the run's instruction. It enforces nothing."""
        if instruction is None and self._instruction:
            instruction = well_formed(self._instruction)
        body = {"instruction": instruction, "folder": folder}
        return read_limits((yield from self._ask("POST", "/v1/limits", body, "limits")))

    def _enforce_limits(self, instruction: str | None = None, *, folder: str | None = None) -> Flow[Limits]:
        """Reads limits as `read_limits` does, and narrows the run by each that is marked `enforce`."""
        found = yield from self._read_limits(instruction, folder=folder)
        for limit in found.limits:
            if limit.handling == "enforce" and limit.grant:
                yield from self._narrow(limit.grant)
        return found

    def _briefing(self) -> Flow[str]:
        """The user's own words and this agent's limits, as text for its prompt."""
        return str((yield from self._ask("GET", "/v1/briefing", None, "briefing"))["briefing"])

    def _set_credential(self, upstream: str, token: str, *, expires_at: float | None = None) -> Flow[None]:
        """Stores the user's own token for an upstream with `auth.per_user`. Only the root can."""
        body = {"token": token, "expires_at": expires_at}
        yield from self._ask("PUT", f"/v1/credentials/{quote(upstream, safe='')}", body)

    def _remove_credential(self, upstream: str) -> Flow[None]:
        """Removes the user's credential for an upstream, however it was stored. Only the root can."""
        yield from self._ask("DELETE", f"/v1/credentials/{quote(upstream, safe='')}")

    def _approvals(self, status: ApprovalStatus | None = None) -> Flow[list[Approval]]:
        """The approvals of this agent and its descendants, oldest first."""
        route = f"/v1/approvals?status={quote(status, safe='')}" if status else "/v1/approvals"
        return [read_approval(it) for it in (yield from self._ask("GET", route, None, "approvals"))["approvals"]]

    def _approval(self, id: str) -> Flow[Approval]:
        """One approval of this agent or a descendant. Raises `NotFoundError`."""
        answer = yield from self._ask("GET", f"/v1/approvals/{quote(id, safe='')}", None, "approval")
        return read_approval(answer["approval"])

    def _wait_for_approval(self, id: str, *, timeout: Duration | None = None) -> Flow[Approval]:
        """Returns an approval when it is no longer pending, or still pending after `timeout`."""
        deadline = time.monotonic() + (float("inf") if timeout is None else seconds_of(timeout, "timeout"))
        while (approval := (yield from self._approval(id))).status == "pending" and time.monotonic() < deadline:
            yield Step(lambda: time.sleep(_POLL_SECONDS), lambda: anyio.sleep(_POLL_SECONDS))
        return approval

    decide, adecide = blocking(_decide), awaitable(_decide)
    narrow, anarrow = blocking(_narrow), awaitable(_narrow)
    read_limits, aread_limits = blocking(_read_limits), awaitable(_read_limits)
    enforce_limits, aenforce_limits = blocking(_enforce_limits), awaitable(_enforce_limits)
    briefing, abriefing = blocking(_briefing), awaitable(_briefing)
    set_credential, aset_credential = blocking(_set_credential), awaitable(_set_credential)
    remove_credential, aremove_credential = blocking(_remove_credential), awaitable(_remove_credential)
    approvals, aapprovals = blocking(_approvals), awaitable(_approvals)
    approval, aapproval = blocking(_approval), awaitable(_approval)
    wait_for_approval, await_for_approval = blocking(_wait_for_approval), awaitable(_wait_for_approval)
