"""Remit for the OpenAI Agents SDK.

lead = with_remit(Agent(name="lead", tools=[reader.as_tool("reader", "Reads a file.")], mcp_servers=[files]))
"""

import copy
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from agents import (
    Agent,
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    ComputerTool,
    CustomTool,
    FunctionTool,
    Handoff,
    LocalShellTool,
    RunContextWrapper,
    ShellCommandRequest,
    ShellTool,
    Tool,
)
from agents.mcp import MCPServerStreamableHttp
from typing_extensions import Unpack

from ._adapter import AdapterOptions, Arguments, Guard, UpstreamAuth, acurrent_briefing, removal_of
from ._errors import InvalidUsageError, RefusedError

__all__ = ["mcp_server", "with_remit"]

_Agent = TypeVar("_Agent", bound=Agent[Any])
_GUARDED = "_remit_guarded"


class _Upstream(MCPServerStreamableHttp):
    """The gateway decides this server's tools itself."""


def mcp_server(url: str, **settings: Any) -> MCPServerStreamableHttp:
    """The server for a gateway's upstream. Each call carries the token of the agent that makes it."""
    # The SDK's own five seconds would give up on a call that waits for a person's approval.
    settings.setdefault("client_session_timeout_seconds", 300)
    return _Upstream({"url": url, "auth": UpstreamAuth()}, **settings)


def with_remit(agent: _Agent, **options: Unpack[AdapterOptions]) -> _Agent:
    """Changes an agent in place, and with it each agent that it uses as a tool or hands off to."""
    _guard_agent(agent, Guard(options))
    return agent


def _guard_agent(agent: Agent[Any], guard: Guard) -> None:
    for server in agent.mcp_servers:
        if not isinstance(server, _Upstream):
            raise InvalidUsageError(
                f"{agent.name}: nothing would decide the tools of the MCP server {server.name}. "
                "Put it behind the gateway and connect with mcp_server(url), or pass its tools in `tools`."
            )
    if getattr(agent, _GUARDED, False):
        return
    setattr(agent, _GUARDED, True)
    try:
        agent.tools = [tool if getattr(tool, _GUARDED, False) else _guarded(tool, guard) for tool in agent.tools]
        agent.handoffs = [_guarded_handoff(target, guard) for target in agent.handoffs]
    except InvalidUsageError:
        setattr(agent, _GUARDED, False)
        raise
    instructions = agent.instructions

    async def briefed(context: RunContextWrapper[Any], running: Agent[Any]) -> str:
        own = await _settled(instructions(context, running)) if callable(instructions) else instructions
        return "\n\n".join(filter(None, [own, await acurrent_briefing()]))

    agent.instructions = briefed


def _guarded_handoff(target: Agent[Any] | Handoff[Any, Any], guard: Guard) -> Agent[Any] | Handoff[Any, Any]:
    if isinstance(target, Agent):
        _guard_agent(target, guard)
        return target

    async def hand_off(context: RunContextWrapper[Any], arguments: str) -> Any:
        agent = await target.on_invoke_handoff(context, arguments)
        _guard_agent(agent, guard)
        return agent

    guarded = copy.copy(target)
    guarded.on_invoke_handoff = hand_off
    return guarded


def _guarded(original: Tool, guard: Guard) -> Tool:
    """A copy of a tool that asks first. A hosted tool runs at the model's provider, and stays as it is."""
    tool = copy.copy(original)
    if isinstance(tool, FunctionTool | CustomTool):
        # The SDK has no public way from an `as_tool` tool back to its agent.
        subagent = getattr(tool, "_agent_instance", None)
        if subagent:
            _guard_agent(subagent, guard)
        tool.on_invoke_tool = _asking_first(tool.name, tool.on_invoke_tool, guard, launches=bool(subagent))
    elif isinstance(tool, ShellTool) and tool.executor:
        tool.executor = _guarded_shell(tool.executor, guard)
    elif isinstance(tool, ApplyPatchTool):
        tool.editor = _GuardedEditor(tool.editor, guard)
    elif isinstance(tool, ComputerTool | LocalShellTool):
        raise InvalidUsageError(
            f"{tool.name}: Remit cannot decide this kind of tool. Use a function tool or ShellTool."
        )
    setattr(tool, _GUARDED, True)
    return tool


def _asking_first(
    name: str, invoke: Callable[[Any, str], Any], guard: Guard, launches: bool
) -> Callable[[Any, str], Awaitable[Any]]:
    # The SDK reads the first parameter's annotation to choose the context that it passes, so there is none.
    async def ask_first(context, text):  # type: ignore[no-untyped-def]
        try:
            return await guard.arun(name, _arguments_in(text), lambda: _settled(invoke(context, text)), launches)
        except RefusedError as refusal:
            return str(refusal)

    return ask_first


def _guarded_shell(execute: Callable[[ShellCommandRequest], Any], guard: Guard) -> Callable[..., Awaitable[Any]]:
    async def ask_first(request: ShellCommandRequest) -> Any:
        try:
            for command in request.data.action.commands:
                await guard.acheck("host/Bash", {"command": command})
        except RefusedError as refusal:
            return str(refusal)
        return await _settled(execute(request))

    return ask_first


class _GuardedEditor:
    def __init__(self, editor: object, guard: Guard) -> None:
        self._editor, self._guard = editor, guard

    async def _apply(self, operation: ApplyPatchOperation) -> Any:
        try:
            if operation.type == "delete_file" or operation.move_to:
                await self._guard.acheck(*removal_of(operation.path))
            if operation.type != "delete_file":
                tool = "host/Write" if operation.type == "create_file" else "host/Edit"
                await self._guard.acheck(
                    tool, {"file_path": operation.move_to or operation.path, "diff": operation.diff}
                )
        except RefusedError as refusal:
            return ApplyPatchResult(status="failed", output=str(refusal))
        return await _settled(getattr(self._editor, operation.type)(operation))

    async def create_file(self, operation: ApplyPatchOperation) -> Any:
        return await self._apply(operation)

    update_file = delete_file = create_file


def _arguments_in(text: str) -> Arguments:
    try:
        arguments = json.loads(text or "{}")
    except ValueError:
        arguments = None
    return arguments if isinstance(arguments, dict) else {"input": text}


async def _settled(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result
