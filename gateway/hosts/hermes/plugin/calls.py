"""Puts each tool call to the gateway before it runs, and each task of a `delegate_task` as a launch."""

import json
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from .gateway import ROUTED, Refused
from .servers import McpCall, Servers, current_call
from .sessions import Caller, Sessions

Arguments = dict[str, Any]


@dataclass
class Launch:
    id: str
    parent: Caller
    task: Arguments
    child: str | None = None


_launches: ContextVar[list[Launch]] = ContextVar("remit_launches")


class Calls:
    def __init__(self, sessions: Sessions, servers: Servers) -> None:
        self._sessions = sessions
        self._servers = servers

    def run(
        self,
        tool_name: str,
        args: Arguments,
        next_call: Callable[[Arguments], Any],
        task_id: str = "",
        session_id: str = "",
        **_: Any,
    ) -> Any:
        call_id = uuid.uuid4().hex
        launches: list[Launch] = []
        try:
            callers = self._sessions.possible_callers(task_id, session_id)
            server = self._servers.describe(tool_name)
            if tool_name == "delegate_task":
                notes = self._admit(callers, call_id, args, launches)
                args = {"tasks": [it.task for it in launches]}
            else:
                call = {"tool_name": tool_name, "tool_input": args, "tool_use_id": call_id, "mcp_server": server}
                cwd = _folder_of(tool_name, args, task_id)
                # Where the caller is in doubt, each candidate is asked about, so the limits of all of them bind.
                notes = [told for it in callers if (told := self._sessions.post(it, "PreToolUse", cwd=cwd, **call))]
        except Exception as error:
            self._settle(launches)
            why = str(error) if isinstance(error, Refused) else f"Refused by Remit: its plugin failed: {error!r}"
            return json.dumps({"error": why}, ensure_ascii=False)
        marked = current_call.set(McpCall(call_id) if server and server["source"] == ROUTED else None)
        opened = _launches.set(launches)
        try:
            return _with_notes(next_call(args), notes)
        finally:
            current_call.reset(marked)
            _launches.reset(opened)
            self._settle(launches)

    def child_built(self, child_session_id: str, child_subagent_id: str, child_goal: str, **event: Any) -> None:
        """Hermes builds a batch's sub-agents in order, on the thread of the call, before it runs any."""
        launch = next((it for it in _launches.get([]) if not it.child and it.task["goal"] == child_goal), None)
        if launch:
            launch.child = child_subagent_id
            child = Caller(launch.parent.run, child_subagent_id, launch.task["role"], launch.id)
        else:
            # Another plugin started it. The gateway counts it at its first call.
            parent = self._sessions.possible_callers(event["parent_subagent_id"], event["parent_session_id"])[-1]
            child = Caller(parent.run, child_subagent_id, event["child_role"])
        self._sessions.add_child(child, child_session_id)

    def _admit(self, callers: list[Caller], call_id: str, args: Arguments, launches: list[Launch]) -> list[str]:
        """Adds the tasks that may start to `launches`, and returns what the model is to hear of the others."""
        if len(callers) > 1:
            raise Refused("Refused by Remit: Hermes did not say which agent is delegating.")
        notes = []
        for number, task in enumerate(_tasks_of(args), 1):
            launch = Launch(f"{call_id}-{number}", callers[0], task)
            try:
                told = self._post(launch, "PreToolUse", tool_input=task)
                launches.append(launch)
                notes += [told] if told else []
            except Refused as refusal:
                notes.append(f"Task {number} was not started. {refusal}")
        if not launches:
            raise Refused("\n".join(notes))
        return notes

    def _settle(self, launches: list[Launch]) -> None:
        """A launch that Hermes did not carry out gives its slot back."""
        for launch in launches:
            with suppress(Exception):
                self._post(launch, "PostToolUse" if launch.child else "PostToolUseFailure", tool_response=launch.child)

    def _post(self, launch: Launch, name: str, **fields: Any) -> str | None:
        return self._sessions.post(launch.parent, name, tool_name="delegate_task", tool_use_id=launch.id, **fields)


def _tasks_of(args: Arguments) -> list[Arguments]:
    """A call's tasks, read as Hermes reads them. A call that Hermes would turn down must take no launch's number."""
    from tools.delegate_tool import _get_max_concurrent_children, _normalize_role

    tasks = args.get("tasks")
    if isinstance(tasks, str) and tasks.strip():
        with suppress(ValueError):
            tasks = json.loads(tasks)
    tasks = tasks or [args]
    if not isinstance(tasks, list) or not all(isinstance(it, dict) and _is_text(it.get("goal")) for it in tasks):
        raise Refused("Give a 'goal', or 'tasks' as a list of objects that each have a 'goal'.")
    if len(tasks) > (most := _get_max_concurrent_children()):
        raise Refused(f"Too many tasks: {len(tasks)} were given, but delegation.max_concurrent_children is {most}.")
    return [
        {"goal": it["goal"], "context": it.get("context"), "role": _normalize_role(it.get("role") or args.get("role"))}
        for it in tasks
    ]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _folder_of(tool: str, args: Arguments, task_id: str) -> str:
    """Each agent's terminal has a working folder of its own, which its file tools follow."""
    from tools.file_tools import _resolve_path_for_task

    if tool not in ("terminal", "execute_code", "write_file", "patch"):
        return os.getcwd()
    return str(_resolve_path_for_task((tool == "terminal" and args.get("workdir")) or ".", task_id or "default"))


def _with_notes(result: Any, notes: list[str]) -> Any:
    if not notes or not isinstance(result, str):
        return result
    with suppress(ValueError, TypeError):
        return json.dumps({**json.loads(result), "remit": notes}, ensure_ascii=False)
    return "\n".join([result, *notes])
