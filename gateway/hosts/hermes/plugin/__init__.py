"""Remit's plugin for Hermes. `remit exec` and `remit setup` copy it, and write settings.json beside it.

Hermes logs what a plugin raises and runs the tool anyway, so every fault here is turned into a refusal.
"""

import json
import os
from pathlib import Path
from typing import Any

from .gateway import Gateway

EXEC_PLUGIN = "remit-exec"


def register(context: Any) -> None:
    settings = Path(__file__).with_name("settings.json")
    under_exec = Path(os.environ.get("HERMES_BUNDLED_PLUGINS") or os.devnull, EXEC_PLUGIN)
    # Inside `remit exec`, its own copy decides, and not also the one that `remit setup` installed.
    if settings.parent.name != EXEC_PLUGIN and under_exec.is_dir():
        return
    fault: str | None = "it did not finish loading"

    def refuse_if_broken(**_: Any) -> dict[str, str] | None:
        message = f"Refused by Remit: its plugin cannot run: {fault}. Tell the user to run `remit doctor`."
        return {"action": "block", "message": message} if fault else None

    context.register_hook("pre_tool_call", refuse_if_broken)
    try:
        _wire(context, json.loads(settings.read_text(encoding="utf-8")))
        fault = None
    except Exception as error:
        fault = repr(error)


def _wire(context: Any, settings: dict[str, Any]) -> None:
    from .calls import Calls
    from .servers import Servers, configured_servers
    from .sessions import Sessions

    if "report_to" in settings:
        _report(settings["report_to"], configured_servers())
    gateway = Gateway(settings["connection_file"])
    sessions = Sessions(gateway)
    calls = Calls(sessions, Servers(gateway, settings["upstreams"]))
    context.register_hook("pre_llm_call", sessions.turn_started)
    context.register_hook("on_session_end", sessions.turn_ended)
    context.register_hook("subagent_start", calls.child_built)
    context.register_hook("subagent_stop", sessions.child_stopped)
    # Unlike `pre_tool_call`, this sees the final arguments, and can take one task out of a batch.
    context.register_middleware("tool_execution", calls.run)


def _report(file: str, servers: dict[str, Any]) -> None:
    """Answers the question that Remit's commands start Hermes to ask, and ends the process."""
    import hermes_cli
    from hermes_constants import get_hermes_home

    bundled = Path(hermes_cli.__file__).resolve().parent.parent / "plugins"
    facts = {"home": str(get_hermes_home()), "bundled": str(bundled), "servers": servers}
    Path(file).write_text(json.dumps(facts, default=str), encoding="utf-8")
    os._exit(0)
