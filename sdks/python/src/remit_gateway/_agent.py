"""One agent of a run, and its token."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any, TypedDict
from urllib.parse import quote

import anyio
from typing_extensions import Self, Unpack

from ._auth import GatewayAuth
from ._current import entered
from ._errors import InvalidTokenError, InvalidUsageError, RefusedError, RemitError
from ._flow import Flow, awaitable, blocking
from ._gateway import Gateway, GatewayOptions, check_options
from ._grant import Grant
from ._model import Duration, Link, read_decision
from ._renewal import Renewal
from ._requests import AgentRequests
from ._token import Signer, new_link, read_claims, seconds_of

_log = logging.getLogger("remit_gateway")


class DelegateOptions(TypedDict, total=False):
    """docs/sdk.md describes each. `grant` binds the sub-agent and its descendants, and `self_grant` it alone."""

    agent: str | None
    type: str | None
    task: str | None
    context: object
    grant: Grant | None
    self_grant: Grant | None
    quarantine: bool | None
    ttl: Duration | None
    auto_renew: bool | None


@dataclass(frozen=True)
class Origin:
    """Where an agent came from, which says how it renews and ends."""

    gateway: Gateway
    signer: Signer | None = None
    parent: "Agent | None" = None
    restart: Callable[[str, Duration | None], Flow[str]] | None = None
    instruction: str | None = None
    ttl: Duration | None = None
    auto_renew: bool | None = None


class Agent(AgentRequests):
    """Agents come from `start_run`, `delegate` and `from_token`.

    In a `with` or `async with` block it is the current agent, and afterwards it is ended.
    Each method that waits has an async twin, whose name starts with `a`.
    """

    def __init__(self, launch: Mapping[str, Any], origin: Origin) -> None:
        self.number: int | None = launch.get("number")
        self.warnings = read_decision(launch["decision"]).warnings if "decision" in launch else ()
        self._origin = origin
        self._instruction = origin.instruction
        self._ended = False
        wanted = origin.ttl is None if origin.auto_renew is None else origin.auto_renew
        self._renewal = Renewal(self._renew_by_itself) if wanted else None
        self._take(launch["token"])

    @classmethod
    def from_token(cls, token: str | None, **options: Unpack[GatewayOptions]) -> Self:
        """An agent from a bare token, for a process that has no signing key."""
        if not token:
            raise InvalidTokenError("The token is empty. Is the variable that holds it set?")
        return cls({"token": token.strip()}, Origin(Gateway(options)))

    @property
    def token(self) -> str:
        return self._token

    @property
    def chain(self) -> list[Link]:
        return list(self._claims["remit"]["chain"])

    @property
    def id(self) -> str:
        return self.chain[-1]["agent"]

    @property
    def run(self) -> str:
        return str(self._claims["remit"].get("run", ""))

    @property
    def expires_at(self) -> datetime:
        return datetime.fromtimestamp(min(self._claims["exp"], *(it["exp"] for it in self.chain)), timezone.utc)

    @property
    def auth(self) -> GatewayAuth:
        """An httpx auth with this agent's current token, which it sends to the gateway alone."""
        return GatewayAuth(self)

    def headers_for(self, url: str) -> dict[str, str]:
        """The header with this agent's token if the URL is its gateway's, and otherwise none."""
        return {"authorization": f"Bearer {self._token}"} if self._origin.gateway.serves(url) else {}

    def mcp_url(self, upstream: str) -> str:
        return self._origin.gateway.url(f"/mcp/{quote(upstream, safe='')}")

    def as_host(self, ttl: Duration | None = None) -> "Agent":
        """This run's root with a host token, which hooks need. By default it lasts the run's `ttl`, or else a day."""
        claims, origin = self._claims, self._origin
        if claims["remit"].get("host"):
            return self
        if not origin.signer or len(self.chain) > 1:
            advice = "Pass the root from `Orchestrator.start_run`, or a token from `remit token mint --host`."
            raise InvalidUsageError(f"Only the holder of the signing key can make a host token. {advice}")
        terms = {key: value for key, value in self.chain[0].items() if key != "exp"}
        link = new_link({**terms, "ttl": ttl or origin.ttl or "24h"}, origin.signer.clock())
        token = origin.signer.sign({**claims, "remit": {**claims["remit"], "host": True}}, [link])
        return Agent({"token": token}, Origin(origin.gateway, auto_renew=False))

    def _delegate(self, **options: Unpack[DelegateOptions]) -> Flow["Agent"]:
        """Launches a sub-agent. With a gateway, a refused launch raises `RefusedError`. Without, it signs offline."""
        check_options(options, DelegateOptions.__annotations__)
        auto_renew = options.pop("auto_renew", None)
        auto_renew = self._origin.auto_renew if auto_renew is None else auto_renew
        origin = replace(self._origin, parent=self, ttl=options.get("ttl"), auto_renew=auto_renew)
        return Agent((yield from self._launch(dict(options))), origin)

    def _renew(self, ttl: Duration | None = None) -> Flow["Agent"]:
        """Gets a fresh token, and keeps the agent's number, age and budget. No agent outlasts its parent."""
        origin = self._origin
        ttl = origin.ttl if ttl is None else ttl
        terms = {key: value for key, value in self.chain[-1].items() if key != "exp"} | {"ttl": ttl}
        if origin.parent:
            if origin.gateway.address:
                # The gateway remembers the task. Sent again it would be a new hand-off, and be screened as one.
                terms.pop("task", None)
            self._take((yield from origin.parent._launch(terms))["token"])
        elif origin.restart:
            self._take((yield from origin.restart(self.run, ttl)))
        elif origin.signer:
            self._take(origin.signer.sign(self._claims, [new_link(terms, origin.signer.clock())]))
        else:
            raise InvalidUsageError("An agent cannot renew its own token. Whoever delegated to it must.")
        return self

    def _end(self) -> Flow[None]:
        """Ends this agent and its descendants, or on the root the run. An agent that is over already is no error."""
        parent = self._origin.parent
        if not parent and len(self.chain) > 1:
            raise InvalidUsageError("Ending a sub-agent takes its parent's token. Whoever delegated to it must.")
        self._ended = True
        route = f"/v1/delegations/{quote(self.id, safe='')}" if parent else "/v1/run"
        try:
            yield from (parent or self)._ask("DELETE", route)
        except RefusedError as error:
            # Whatever ended the parent ended this agent too.
            if error.rule != "revoked":
                raise

    delegate, adelegate = blocking(_delegate), awaitable(_delegate)
    renew, arenew = blocking(_renew), awaitable(_renew)
    end, aend = blocking(_end), awaitable(_end)

    def __enter__(self) -> Self:
        entered.set((*entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        blocking(self._leave)()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        # A cancelled agent has to give up its slot too.
        with anyio.CancelScope(shield=True):
            await awaitable(self._leave)()

    def __repr__(self) -> str:
        return f"<Agent {'/'.join(link['agent'] for link in self.chain)} of run {self.run}>"

    def _leave(self) -> Flow[None]:
        entered.set(entered.get()[:-1])
        self._ended = True
        # Offline there is nobody to tell, and a bare token's agent is ended by whoever handed it over.
        if self._origin.gateway.address and self._is_ours():
            try:
                yield from self._end()
            except RemitError as error:
                # Raising would lose the block's own result or error. The token is no longer renewed, and so expires.
                _log.warning("Could not end %r: %s", self, error)

    def _is_ours(self) -> bool:
        """Whether this process started or launched the agent, and so renews and ends it."""
        return bool(self._origin.parent or self._origin.signer or self._origin.restart)

    def _is_over(self) -> bool:
        return self._ended or bool(self._origin.parent and self._origin.parent._is_over())

    def _renew_by_itself(self) -> bool:
        parent = self._origin.parent
        if self._is_over():
            return False
        try:
            if not parent or parent.expires_at > self.expires_at:
                self.renew()
        except Exception as error:
            _log.warning("Could not renew %r: %s", self, error)
            return not (isinstance(error, RefusedError) and error.rule == "revoked")
        return True

    def _take(self, token: str) -> None:
        self._claims, self._token = read_claims(token), token
        if self._renewal and self._is_ours():
            self._renewal.restart(self.expires_at.timestamp() - self._claims["iat"])

    def _launch(self, terms: dict[str, Any]) -> Flow[dict[str, Any]]:
        signer = self._origin.signer
        if terms.get("ttl") is not None:
            terms["ttl"] = seconds_of(terms["ttl"], "ttl")
        if self._origin.gateway.address or not signer:
            return (yield from self._ask("POST", "/v1/delegations", terms, "token"))
        terms.pop("context", None)
        return {"token": signer.sign(self._claims, [*self.chain, new_link(terms, signer.clock(), self.chain)])}

    def _ask(
        self, method: str, route: str, body: Mapping[str, object] | None = None, expects: str | None = None
    ) -> Flow[dict[str, Any]]:
        return self._origin.gateway.ask(self._token, method, route, body, expects)
