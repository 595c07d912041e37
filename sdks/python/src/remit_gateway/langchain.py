"""Remit for LangChain agents and deepagents.

agent = create_deep_agent(**with_remit(dict(model=model, tools=await mcp_tools(run.mcp_url("github")))))
"""

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command
from typing_extensions import Unpack

from ._adapter import (
    AdapterOptions,
    Arguments,
    Guard,
    Question,
    UpstreamAuth,
    acurrent_briefing,
    current_briefing,
    removal_of,
)
from ._errors import RefusedError

__all__ = ["RemitMiddleware", "mcp_tools", "with_remit"]

_ToolResult = ToolMessage | Command[Any]
_UPSTREAM = "remit_upstream"


async def mcp_tools(url: str) -> list[BaseTool]:
    """The tools of a gateway's upstream. Each call carries the token of the agent that makes it."""
    from fastmcp import Client
    from langchain.mcp import MCPAdapter

    tools = await MCPAdapter(Client(url, auth=UpstreamAuth())).list_tools()
    for tool in tools:
        tool.metadata = {**(tool.metadata or {}), _UPSTREAM: url}
    return tools


class RemitMiddleware(AgentMiddleware[Any, Any, Any]):
    """Decides an agent's local tools, launches its sub-agents, and briefs it if it is one. It goes last in the list."""

    def __init__(self, **options: Unpack[AdapterOptions]) -> None:
        self._guard = Guard({**options, "decide_as": {"write_todos": "host/TodoWrite", **options.get("decide_as", {})}})

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        if _is_upstream_tool(request):
            return handler(request)
        name, arguments, launches = _read(request)
        try:
            return self._guard.run(name, arguments, lambda: handler(request), launches)
        except RefusedError as refusal:
            return _refused(request, refusal)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        if _is_upstream_tool(request):
            return await handler(request)
        name, arguments, launches = _read(request)
        try:
            return await self._guard.arun(name, arguments, lambda: handler(request), launches)
        except RefusedError as refusal:
            return _refused(request, refusal)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(_briefed(request, current_briefing()))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(_briefed(request, await acurrent_briefing()))


def with_remit(settings: Mapping[str, Any], **options: Unpack[AdapterOptions]) -> dict[str, Any]:
    """The arguments of `create_deep_agent`, with the middleware on the main agent and on each declared sub-agent."""
    from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT

    backend = settings.get("backend")
    if folder := getattr(backend, "cwd", None):
        options.setdefault("cwd", str(folder))
    options["decide_as"] = {**_built_in_tools(backend), **options.get("decide_as", {})}
    middleware = RemitMiddleware(**options)

    def guarded(spec: Mapping[str, Any]) -> dict[str, Any]:
        if "runnable" in spec or "graph_id" in spec:
            return dict(spec)
        return {**spec, "middleware": [*(spec.get("middleware") or ()), middleware]}

    subagents = list(settings.get("subagents") or ())
    # The sub-agent that deepagents adds by itself inherits no middleware, so it is declared here.
    if all(spec["name"] != GENERAL_PURPOSE_SUBAGENT["name"] for spec in subagents):
        subagents.insert(0, {**GENERAL_PURPOSE_SUBAGENT, "skills": settings.get("skills")})
    return {**guarded(settings), "subagents": [guarded(spec) for spec in subagents]}


def _built_in_tools(backend: object) -> dict[str, str | Callable[[Arguments], Question]]:
    def path_in(arguments: Arguments) -> str:
        """A limit on paths is about the disk, and a virtual path is beneath the backend's folder."""
        path = "/" + str(arguments.get("file_path")).replace("\\", "/").lstrip("/")
        return os.path.normpath(f"{getattr(backend, 'cwd', '')}{path}" if getattr(backend, "virtual_mode", 0) else path)

    def on_file(tool: str) -> Callable[[Arguments], Question]:
        return lambda arguments: (tool, {**arguments, "file_path": path_in(arguments)})

    return {
        "ls": "host/LS",
        "glob": "host/Glob",
        "grep": "host/Grep",
        "execute": "host/Bash",
        "read_file": on_file("host/Read"),
        "write_file": on_file("host/Write"),
        "edit_file": on_file("host/Edit"),
        "delete": lambda arguments: removal_of(path_in(arguments)),
    }


def _is_upstream_tool(request: ToolCallRequest) -> bool:
    return bool(request.tool and _UPSTREAM in (request.tool.metadata or {}))


def _read(request: ToolCallRequest) -> tuple[str, Arguments, bool]:
    """In deepagents one tool, `task`, launches every type of sub-agent."""
    name, arguments = request.tool_call["name"], dict(request.tool_call["args"])
    if name == "task" and isinstance(arguments.get("subagent_type"), str):
        return arguments.pop("subagent_type"), arguments, True
    return name, arguments, False


def _refused(request: ToolCallRequest, refusal: RefusedError) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(refusal), tool_call_id=call["id"], name=call["name"], status="error")


def _briefed(request: ModelRequest[Any], briefing: str) -> ModelRequest[Any]:
    if not briefing:
        return request
    blocks = request.system_message.content_blocks if request.system_message else []
    text = f"\n\n{briefing}" if blocks else briefing
    return request.override(system_message=SystemMessage(content_blocks=[*blocks, {"type": "text", "text": text}]))
