"""An httpx auth that sends a token to the gateway and to no other address."""

from collections.abc import Generator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import httpx

from ._current import current_agent

if TYPE_CHECKING:
    from ._agent import Agent

# Version 1 of the MCP SDK takes an httpx.Auth, and version 2 an httpx2.Auth. The two have one interface.
if TYPE_CHECKING or find_spec("httpx2"):
    import httpx2

    class _Auth(httpx.Auth, httpx2.Auth): ...  # type: ignore[misc]
else:
    _Auth = httpx.Auth


class GatewayAuth(_Auth):
    """Puts an agent's token on each request to its gateway. Other requests go out without it.

    With no agent it takes the current one for each request, so that parallel sub-agents can share one MCP client.
    """

    def __init__(self, agent: "Agent | None" = None) -> None:
        self._agent = agent

    def auth_flow(self, request: Any) -> Generator[Any, Any, None]:
        request.headers.update((self._agent or current_agent()).headers_for(str(request.url)))
        yield request
