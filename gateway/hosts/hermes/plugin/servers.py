"""Leads Hermes's MCP connections to the gateway, and marks each call with the id that its hook event had.

Hermes has no setting for either, so this wraps functions of its MCP client.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from hermes_cli import tools_config
from tools import mcp_tool

from .gateway import ROUTED, Gateway

CALL_ID_KEY = "remit/callId"
TRANSPORT = {"command", "args", "env", "cwd", "url", "headers", "transport", "auth", "oauth", "ssl_verify"}
"""The keys of a server's entry that say how to reach it. Others, such as its tool filters, are kept."""


@dataclass
class McpCall:
    id: str
    refused: bool = False


current_call: ContextVar[McpCall | None] = ContextVar("remit_call", default=None)


def configured_servers() -> dict[str, Any]:
    """As Hermes reads them, with its profile, its .env file and an administrator's settings applied."""
    return dict(mcp_tool._load_mcp_config())


class Servers:
    def __init__(self, gateway: Gateway, upstreams: list[str]) -> None:
        self._gateway = gateway
        self._upstreams = upstreams
        self._routed: set[str] = set()
        if upstreams:
            self._route()
            _mark_calls()

    def describe(self, tool: str) -> dict[str, str] | None:
        """The server of an MCP tool. The gateway decides in the hook if its `source` shows that it was not routed."""
        name = mcp_tool._mcp_tool_server_names.get(tool)
        if name is None:
            return None
        routed = next((it for it in self._routed if name in (it, mcp_tool.sanitize_mcp_name_component(it))), None)
        return {"name": routed, "source": ROUTED} if routed else {"name": name, "source": "direct"}

    def _route(self) -> None:
        load, connect = mcp_tool._load_mcp_config, mcp_tool._connect_server

        def load_with_upstreams() -> dict[str, Any]:
            servers = {name: {} for name in self._upstreams} | load()
            return {name: self._entry(name, entry) for name, entry in servers.items()}

        async def connect_through_gateway(name: str, entry: dict[str, Any]) -> Any:
            if name in self._upstreams:
                self._routed.add(name)
            return await connect(name, self._entry(name, entry))

        mcp_tool._load_mcp_config, mcp_tool._connect_server = load_with_upstreams, connect_through_gateway
        # An upstream that only remit.yaml lists would otherwise be connected, but its tools never offered.
        enabled = tools_config.enabled_mcp_server_names
        tools_config.enabled_mcp_server_names = lambda config: (
            enabled(config) | (set(self._upstreams) - set(config.get("mcp_servers") or ()))
        )

    def _entry(self, name: str, entry: dict[str, Any]) -> dict[str, Any]:
        if name not in self._upstreams:
            return entry
        kept = {key: value for key, value in entry.items() if key not in TRANSPORT}
        route = {"url": f"{self._gateway.url}/mcp/{name}", "headers": dict(self._gateway.headers)}
        return {**kept, **route, "skip_preflight": True}


def _mark_calls() -> None:
    from mcp import ClientSession

    call_tool, count_failure = ClientSession.call_tool, mcp_tool._bump_server_error

    async def call_with_id(session: Any, *args: Any, meta: dict[str, Any] | None = None, **options: Any) -> Any:
        call = current_call.get()
        if call is None:
            return await call_tool(session, *args, meta=meta, **options)
        result = await call_tool(session, *args, meta={**(meta or {}), CALL_ID_KEY: call.id}, **options)
        call.refused = bool(result.isError) and "remit/decision" in (result.meta or {})
        return result

    def count_unless_refused(server: str) -> None:
        """After three errors in a row Hermes shuts a server off for all agents. A refusal is no fault of the server."""
        call = current_call.get()
        if not (call and call.refused):
            count_failure(server)

    ClientSession.call_tool, mcp_tool._bump_server_error = call_with_id, count_unless_refused
