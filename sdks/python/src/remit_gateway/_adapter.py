"""What the framework adapters share: each tool call is either a sub-agent's launch, or a call to be decided."""

import shlex
import weakref
from collections.abc import Awaitable, Callable, Generator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypedDict, TypeVar

from ._agent import Agent, DelegateOptions
from ._auth import GatewayAuth
from ._current import current_agent
from ._errors import InvalidUsageError, RefusedError
from ._flow import Flow, awaitable, blocking
from ._gateway import check_options

Arguments = Mapping[str, Any]
Question = tuple[str, Arguments]
"""The tool and the arguments that the gateway is asked about."""

_Result = TypeVar("_Result")
_TASK_KEYS = ("task", "description", "input", "prompt", "query", "request")
_briefings: weakref.WeakKeyDictionary[Agent, str] = weakref.WeakKeyDictionary()


class AdapterOptions(TypedDict, total=False):
    subagents: Mapping[str, DelegateOptions]
    """The terms of each sub-agent, by the name of the tool that runs it."""
    decide_as: Mapping[str, str | Callable[[Arguments], Question]]
    """The tool that a local tool counts as, such as `host/Bash`. By default it is `host/<its name>`."""
    cwd: str
    """The folder in which local tools run."""


class Guard:
    """Asks the gateway before each of an agent's tools runs. A refusal raises `RefusedError`, and stops the tool."""

    def __init__(self, options: AdapterOptions) -> None:
        check_options(options, AdapterOptions.__annotations__)
        self._subagents = options.get("subagents", {})
        self._decide_as = options.get("decide_as", {})
        self._cwd = options.get("cwd")
        for terms in self._subagents.values():
            check_options(terms, DelegateOptions.__annotations__)

    def run(self, name: str, arguments: Arguments, work: Callable[[], _Result], launches: bool = False) -> _Result:
        """Runs a tool if it is allowed. The work of one that `launches` runs as a new sub-agent of the type `name`."""
        scope: AbstractContextManager[object] = blocking(self._admit)(name, arguments, launches) or nullcontext()
        with scope:
            return work()

    async def arun(
        self, name: str, arguments: Arguments, work: Callable[[], Awaitable[_Result]], launches: bool = False
    ) -> _Result:
        async with await awaitable(self._admit)(name, arguments, launches) or nullcontext():
            return await work()

    async def acheck(self, tool: str, arguments: Arguments) -> None:
        """Raises unless the gateway allows this call, for a framework's tool whose meaning is fixed."""
        await awaitable(self._check)(tool, arguments)

    def _admit(self, name: str, arguments: Arguments, launches: bool) -> Flow[Agent | None]:
        if launches or name in self._subagents:
            key = next((it for it in (*_TASK_KEYS, *arguments) if isinstance(arguments.get(it), str)), None)
            # Whatever is not the task is the context, so that all of the hand-off is screened.
            context = {other: value for other, value in arguments.items() if other != key}
            terms: DelegateOptions = {"type": name, "task": arguments[key] if key else None, "context": context or None}
            return (yield from current_agent()._delegate(**(terms | self._subagents.get(name, {}))))
        counts_as = self._decide_as.get(name, f"host/{name}")
        yield from self._check(*(counts_as(arguments) if callable(counts_as) else (counts_as, arguments)))
        return None

    def _check(self, tool: str, arguments: Arguments) -> Flow[None]:
        decision = yield from current_agent()._decide(tool, arguments, cwd=self._cwd)
        if not decision.allowed:
            raise RefusedError(decision)


def removal_of(path: str) -> Question:
    """No file tool in the gateway's table deletes, so a deletion is asked about as the command that would do it."""
    return "host/Bash", {"command": f"rm -r -- {shlex.quote(path)}"}


def _briefing() -> Flow[str]:
    """The current sub-agent's briefing. It is empty for the root, which hears the user itself."""
    agent = current_agent()
    if len(agent.chain) > 1 and agent not in _briefings:
        _briefings[agent] = yield from agent._briefing()
    return _briefings.get(agent, "")


current_briefing, acurrent_briefing = blocking(_briefing), awaitable(_briefing)


class UpstreamAuth(GatewayAuth):
    """An adapter leaves an upstream's tools to the gateway, so this refuses a server that is anywhere else."""

    def auth_flow(self, request: Any) -> Generator[Any, Any, None]:
        if not current_agent().headers_for(str(request.url)):
            raise InvalidUsageError(f"{request.url} is not at the current agent's gateway. Use run.mcp_url(upstream).")
        return super().auth_flow(request)
