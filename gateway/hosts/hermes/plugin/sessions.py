"""Follows Hermes's sessions and sub-agents, so that each call can be put down to the agent that made it."""

import os
import threading
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from .gateway import Gateway, Refused


@dataclass(eq=False)
class Run:
    """A conversation with the user, under the id of its first session."""

    id: str
    unsent: deque[dict[str, Any]] = field(default_factory=deque)
    """The user's prompts that the gateway has not yet taken. No tool runs until it has, since they may hold limits."""
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(eq=False)
class Caller:
    run: Run
    id: str | None = None
    """It is None for the main agent."""
    type: str | None = None
    launch: str | None = None


class Sessions:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._by_session: dict[str, Caller] = {}
        self._by_task: dict[str, Caller] = {}
        """The agents that are in the middle of a turn. A sub-agent's task has the sub-agent's id."""
        self._latest = Caller(Run(f"hermes-{os.urandom(8).hex()}"))

    def post(self, caller: Caller, name: str, **fields: Any) -> str | None:
        self._send_prompts(caller.run)
        return self._gateway.post(_event(caller, name, **fields))

    def _send_prompts(self, run: Run) -> str | None:
        told = None
        with run.lock:
            while run.unsent:
                told = self._gateway.post(run.unsent[0])
                run.unsent.popleft()
        return told

    def possible_callers(self, task_id: str, session_id: str) -> list[Caller]:
        """The agent that made a call. If Hermes names none that is known, every agent that may have."""
        known = self._by_task.get(task_id) or self._by_session.get(session_id)
        return [known] if known else list(dict.fromkeys([*self._by_task.copy().values(), self._latest]))

    def add_child(self, child: Caller, session_id: str) -> None:
        self._by_session[session_id] = self._by_task[str(child.id)] = child

    def turn_started(
        self, session_id: str, task_id: str, user_message: Any, is_first_turn: bool, **_: Any
    ) -> str | None:
        """Reports the user's words, or a sub-agent's start. Hermes adds what this returns to the agent's prompt."""
        caller = self._by_session.get(session_id) or self._by_task.get(task_id)
        if caller is None:
            first = _first_session(session_id)
            caller = self._by_session.get(first)
            if caller is None:
                caller = self._by_session[first] = Caller(Run(first))
                source = "startup" if is_first_turn else "resume"
                caller.run.unsent.append(_event(caller, "SessionStart", source=source))
        self._by_session[session_id] = self._by_task[task_id] = caller
        try:
            if caller.id:
                return self.post(caller, "SubagentStart")
            self._latest = caller
            caller.run.unsent.append(_event(caller, "UserPromptSubmit", prompt=_text_of(user_message)))
            return self._send_prompts(caller.run)
        except Refused as refusal:
            return str(refusal)

    def turn_ended(self, task_id: str = "", **_: Any) -> None:
        caller = self._by_task.pop(task_id, None)
        if caller and caller.id:
            with suppress(Refused):
                self.post(caller, "SubagentStop")

    def child_stopped(self, child_session_id: str, **_: Any) -> None:
        """A sub-agent that failed or timed out never reaches the end of its turn."""
        if child := self._by_session.get(child_session_id):
            self.turn_ended(str(child.id))


def _event(caller: Caller, name: str, **fields: Any) -> dict[str, Any]:
    context = {"launch": {"id": caller.launch}} if caller.id else {}
    agent = {"agent_id": caller.id, "agent_type": caller.type, "remit": context}
    # With --worktree, and in its messaging gateway, Hermes works in another folder than its process does.
    cwd = os.path.abspath(os.path.expanduser(os.environ.get("TERMINAL_CWD", "")))
    return {"hook_event_name": name, "session_id": caller.run.id, "cwd": cwd, **agent, **fields}


def _first_session(session_id: str) -> str:
    """Hermes may give a conversation a new id when it compresses or branches it. The user's limits must follow."""
    seen = [session_id]
    # Hermes runs without its database where that cannot be opened, and then keeps a session's id.
    with suppress(Exception):
        from hermes_state import SessionDB

        with closing(SessionDB(read_only=True)) as database:
            while (parent := (database.get_session(seen[-1]) or {}).get("parent_session_id")) and parent not in seen:
                seen.append(parent)
    return seen[-1]


def _text_of(message: Any) -> str:
    """A message with an image in it is a list of parts."""
    if isinstance(message, list):
        return "\n".join(str(part.get("text", "")) if isinstance(part, dict) else str(part) for part in message)
    return str(message)
