"""The two ways to start a run: with a signing key, or with the user's access token."""

import asyncio
import inspect
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping

from typing_extensions import Unpack

from ._agent import Agent, Origin
from ._errors import InvalidTokenError
from ._flow import Flow, Step, awaitable, blocking
from ._gateway import Gateway, GatewayOptions
from ._grant import Grant, check_name
from ._model import Duration
from ._token import PrivateKey, Signer, new_link, seconds_of


class Orchestrator:
    """Holds the signing key, and starts runs. `issuer` is as the gateway lists it under `issuers`."""

    def __init__(
        self,
        *,
        issuer: str,
        private_key: PrivateKey,
        audience: str = "remit",
        clock: Callable[[], float] = time.time,
        **options: Unpack[GatewayOptions],
    ) -> None:
        self._claims = {"iss": issuer, "aud": audience}
        self._signer = Signer(private_key, clock)
        self._gateway = Gateway(options)

    def start_run(
        self,
        *,
        user: str,
        grant: Grant,
        instruction: str | None = None,
        claims: Mapping[str, object] | None = None,
        self_grant: Grant | None = None,
        run: str | None = None,
        agent: str | None = None,
        type: str | None = None,
        ttl: Duration | None = None,
        auto_renew: bool | None = None,
    ) -> Agent:
        """Signs the root agent's token. It waits for nothing, so async code calls it too."""
        run = str(uuid.uuid4()) if run is None else run
        check_name(user, "user")
        check_name(run, "run")
        terms = {"agent": agent, "type": type, "grant": grant, "self_grant": self_grant, "ttl": ttl}
        payload = {**(claims or {}), **self._claims, "sub": user, "remit": {"run": run, "instruction": instruction}}
        token = self._signer.sign(payload, [new_link(terms, self._signer.clock())])
        origin = Origin(self._gateway, self._signer, instruction=instruction, ttl=ttl, auto_renew=auto_renew)
        return Agent({"token": token}, origin)


def _start_run(
    *,
    access_token: str | Callable[[], str | Awaitable[str]],
    instruction: str | None = None,
    grant: Grant | None = None,
    run: str | None = None,
    ttl: Duration | None = None,
    auto_renew: bool | None = None,
    **options: Unpack[GatewayOptions],
) -> Flow[Agent]:
    """Starts a run for a user who has signed in. The gateway signs its tokens, and a renewal calls a function again."""
    gateway = Gateway(options)
    home: asyncio.AbstractEventLoop | None = None

    async def settle(token: str | Awaitable[str]) -> str:
        nonlocal home
        if not inspect.isawaitable(token):
            return token
        home = asyncio.get_running_loop()
        return await token

    def read() -> str | Awaitable[str]:
        return access_token() if callable(access_token) else access_token

    def read_blocking() -> str:
        token = read()
        if not inspect.isawaitable(token):
            return token
        # An async function runs on the loop that it first ran on, where its connections live.
        if home and home.is_running():
            return asyncio.run_coroutine_threadsafe(settle(token), home).result(timeout=60)
        return asyncio.run(settle(token))

    def restart(run: str | None, ttl: Duration | None) -> Flow[str]:
        bearer = yield Step(read_blocking, lambda: settle(read()))
        if not isinstance(bearer, str) or not bearer.strip():
            raise InvalidTokenError("access_token: expected the user's access token")
        seconds = None if ttl is None else seconds_of(ttl, "ttl")
        body = {"instruction": instruction, "grant": grant, "run": run, "ttl": seconds}
        return str((yield from gateway.ask(bearer.strip(), "POST", "/v1/runs", body, "token"))["token"])

    origin = Origin(gateway, restart=restart, instruction=instruction, ttl=ttl, auto_renew=auto_renew)
    return Agent({"token": (yield from restart(run, ttl))}, origin)


start_run = blocking(_start_run)
astart_run = awaitable(_start_run)
