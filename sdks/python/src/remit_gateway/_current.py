"""The current agent, which follows tasks and `asyncio.to_thread` as any context variable does."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ._errors import InvalidUsageError

if TYPE_CHECKING:
    from ._agent import Agent

# It is a stack, so that one agent can be entered by several tasks at once and keep no state for it.
entered: ContextVar[tuple["Agent", ...]] = ContextVar("remit_agents", default=())


def current_agent() -> "Agent":
    """Raises outside `with agent` and `run_as`. Falling back to the root would hand a sub-agent its authority."""
    if not entered.get():
        raise InvalidUsageError("There is no current agent. Put this code inside `with run:` or `with run_as(agent):`.")
    return entered.get()[-1]


@contextmanager
def run_as(agent: "Agent") -> Iterator["Agent"]:
    """Makes an agent the current one for a block, and does not end it afterwards."""
    before = entered.set((*entered.get(), agent))
    try:
        yield agent
    finally:
        entered.reset(before)
