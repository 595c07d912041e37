"""Calls a gateway's /v1 routes."""

import functools
import re
import ssl
from collections.abc import Mapping
from typing import Any, TypedDict

import httpx

from ._errors import (
    ConflictError,
    GatewayUnavailableError,
    InvalidTokenError,
    InvalidUsageError,
    NotFoundError,
    RefusedError,
)
from ._flow import Flow, Step
from ._model import Duration, read_decision
from ._token import json_of, seconds_of

_ERROR_OF_STATUS = {400: InvalidUsageError, 401: InvalidTokenError, 409: ConflictError, 413: InvalidUsageError}
_default_tls = functools.cache(httpx.create_ssl_context)


class GatewayOptions(TypedDict, total=False):
    gateway: str | None
    """The gateway's address, such as `http://127.0.0.1:8787`."""
    timeout: Duration
    """How long to wait for a /v1 route. It is ten seconds by default."""
    tls: ssl.SSLContext | None
    """The context for a gateway with a private CA, or one that asks for a client certificate."""


def check_options(given: Mapping[str, object], known: Mapping[str, object]) -> None:
    """A limit under a mistyped key, such as `grants`, would otherwise be dropped and leave the agent with more."""
    for key in given:
        if key not in known:
            raise InvalidUsageError(f"{key}: unknown option; see docs/python.md for those that there are")


class Gateway:
    def __init__(self, options: GatewayOptions) -> None:
        check_options(options, GatewayOptions.__annotations__)
        address = options.get("gateway")
        self.address = None if address is None else _checked_address(str(address))
        self._timeout = seconds_of(options.get("timeout", 10), "timeout")
        self._tls = options.get("tls")

    def client_settings(self) -> dict[str, Any]:
        """For an httpx client. httpx would send even a request for loopback, and its token, to $HTTP_PROXY."""
        on_loopback = re.fullmatch(r"localhost|127[.\d]+|::1", httpx.URL(self.url("/")).host)
        return {"verify": self._tls or _default_tls(), "trust_env": not on_loopback}

    def url(self, path: str) -> str:
        if self.address is None:
            raise InvalidUsageError(f"{path} needs a gateway. Pass its address as the `gateway` option.")
        return self.address + path

    def serves(self, url: str) -> bool:
        """Whether a URL has the gateway's scheme, host and port, and lies beneath its path."""
        base, other = httpx.URL(self.url("/")), httpx.URL(url)
        return (base.scheme, base.host, base.port) == (other.scheme, other.host, other.port) and (
            other.raw_path.startswith(base.raw_path)
        )

    def ask(
        self, token: str, method: str, route: str, body: Mapping[str, object] | None = None, expects: str | None = None
    ) -> Flow[dict[str, Any]]:
        """Returns a route's JSON, which must have the member `expects`. Without one, the answer must be a 204."""
        content = None if body is None else json_of({key: it for key, it in body.items() if it is not None})
        response = yield from self._send(token, method, route, content, 0)
        # A held request is sent again with time to wait in, so that a gateway which is down is still noticed in time.
        if re.fullmatch("[1-9][0-9]{0,6}", wait := response.headers.get("remit-wait", "")):
            response = yield from self._send(token, method, route, content, int(wait))
        status, answer = response.status_code, _object_in(response)
        if (status < 300 and answer.get(expects) is not None) if expects else status == 204:
            return answer
        match answer:
            case {"error": {"code": "not-found", "message": message}} if status == 404 and method == "GET":
                raise NotFoundError(message)
            case {"decision": {"id": _, "outcome": _, "reasons": list(), "warnings": list()} as it} if status >= 400:
                refusal = RefusedError(read_decision(it))
                if status in _ERROR_OF_STATUS:
                    raise _ERROR_OF_STATUS[status](str(refusal)) from refusal
                raise refusal
        raise GatewayUnavailableError(
            f"{self.address} answered {route} with HTTP {status}. Is that a Remit gateway's address?"
        )

    def _send(self, token: str, method: str, route: str, content: bytes | None, wait: int) -> Flow[httpx.Response]:
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json", "prefer": f"wait={wait}"}
        request = httpx.Request(method, self.url(route), headers=headers, content=content)
        request.extensions["timeout"] = httpx.Timeout(self._timeout, read=self._timeout + wait).as_dict()
        settings = self.client_settings()

        # A client serves one request, so that an agent may cross threads, event loops and forks, and needs no closing.
        def send() -> httpx.Response:
            with httpx.Client(**settings) as client:
                return client.send(request)

        async def asend() -> httpx.Response:
            async with httpx.AsyncClient(**settings) as client:
                return await client.send(request)

        try:
            response: httpx.Response = yield Step(send, asend)
        except httpx.HTTPError as error:
            why = f"no answer in {self._timeout + wait:g} s" if isinstance(error, httpx.TimeoutException) else error
            raise GatewayUnavailableError(f"Cannot reach the gateway at {self.address}: {why}") from error
        return response


def _checked_address(address: str) -> str:
    try:
        if re.fullmatch(r"(?i)https?://[^@?#\s]+", address) and httpx.URL(address).host:
            return address.rstrip("/")
    except httpx.InvalidURL:
        pass
    raise InvalidUsageError("gateway: expected a URL, such as http://127.0.0.1:8787")


def _object_in(response: httpx.Response) -> dict[str, Any]:
    try:
        answer = response.json()
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
