"""Remit for Pydantic AI.

lead = Agent(model, toolsets=[mcp_toolset(url)], capabilities=[Remit(subagents={"ask_reader": {}})])
"""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset
from pydantic_core import to_jsonable_python
from typing_extensions import Unpack

from ._adapter import AdapterOptions, Guard, UpstreamAuth, acurrent_briefing
from ._errors import RefusedError

__all__ = ["Remit", "mcp_toolset"]


def mcp_toolset(url: str, **settings: Any) -> AbstractToolset[Any]:
    """An `MCPToolset` for a gateway's upstream. Each call carries the token of the agent that makes it."""
    from pydantic_ai.mcp import MCPToolset

    # By default a tool's error is a request to try again, and a second refusal would end the whole run.
    settings.setdefault("tool_error_behavior", "failed")
    return MCPToolset(url, auth=UpstreamAuth(), **settings).with_metadata(remit_upstream=url)


class Remit(AbstractCapability[Any]):
    """Decides an agent's local tools, launches its sub-agents, and briefs it if it is one. It goes last in the list."""

    def __init__(self, **options: Unpack[AdapterOptions]) -> None:
        super().__init__()
        self._guard = Guard(options)

    def get_instructions(self) -> Callable[[], Awaitable[str]]:
        async def briefing() -> str:
            return await acurrent_briefing()

        return briefing

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        if "remit_upstream" in (tool_def.metadata or {}):
            return await handler(args)
        try:
            return await self._guard.arun(call.tool_name, to_jsonable_python(args), lambda: handler(args))
        except RefusedError as refusal:
            raise ToolFailed(str(refusal)) from refusal
