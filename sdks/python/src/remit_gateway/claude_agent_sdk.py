"""Options for the Claude Agent SDK, which put its tools, MCP servers and sub-agents behind a gateway.

run = orchestrator.start_run(user=user, grant={"access": "write"})
async for message in query(prompt=prompt, options=remit_options(run, ["github"])): ...
"""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from ._agent import Agent
from ._errors import InvalidUsageError
from ._token import json_of

__all__ = ["remit_options"]

_BLOCKING = ("PreToolUse", "PreSkillShellCommand", "UserPromptSubmit", "UserPromptExpansion")
"""A refusal at these stops the call or the prompt. At any other event it would mean "keep working"."""
_OBSERVED = ("SessionStart", "PostToolUse", "PostToolUseFailure", "SubagentStart", "SubagentStop", "Stop")
_ANSWER_KEYS = {"decision", "reason", "systemMessage", "hookSpecificOutput"}
_TIMEOUT_SECONDS = 20
"""The gateway holds a call for at most 15 seconds."""
_MAX_RESULT_TEXT = 4096


def remit_options(
    run: Agent, upstreams: Sequence[str] = (), options: ClaudeAgentOptions | None = None
) -> ClaudeAgentOptions:
    """Returns your options with Remit's hooks added, and with each of `upstreams` as an MCP server of that name.

    Every agent of the query is bound by the run's grant, and by the limits that the prompt states.
    """
    options = options or ClaudeAgentOptions()
    _check(upstreams, options)
    host = run.as_host()
    hook: Any = _Hook(host, upstreams, os.path.abspath(options.cwd or "."))
    hooks: Any = dict(options.hooks or {})
    for event in (*_BLOCKING, *_OBSERVED):
        matcher = HookMatcher(hooks=[hook], on_failure="block" if event in _BLOCKING else None)
        hooks[event] = [*hooks.get(event, []), matcher]
    options = replace(options, hooks=hooks)
    if not upstreams:
        return options
    # The SDK puts `mcp_servers` on Claude Code's command line, where `ps` would show the token to every user.
    file = _write_servers(host, upstreams, options.user)
    weakref.finalize(hook, file.unlink, missing_ok=True)
    given = options.mcp_servers if isinstance(options.mcp_servers, Mapping) else {}
    others = {name: server for name, server in given.items() if name not in upstreams}
    return replace(options, mcp_servers=others, extra_args={**options.extra_args, "mcp-config": str(file)})


def _write_servers(host: Agent, upstreams: Sequence[str], user: str | None) -> Path:
    """Writes a file for --mcp-config that only Claude Code's user can read."""
    urls = {name: host.mcp_url(name) for name in upstreams}
    servers = {name: {"type": "http", "url": url, "headers": host.headers_for(url)} for name, url in urls.items()}
    with tempfile.NamedTemporaryFile(prefix="remit-", suffix=".json", delete=False) as file:
        file.write(json_of({"mcpServers": servers}))
    if user:
        shutil.chown(file.name, user)
    return Path(file.name)


def _check(upstreams: Sequence[str], options: ClaudeAgentOptions) -> None:
    if isinstance(upstreams, str):
        raise InvalidUsageError(f'upstreams: expected a list of names, such as ["{upstreams}"]')
    if "mcp-config" in options.extra_args or (options.mcp_servers and not isinstance(options.mcp_servers, Mapping)):
        raise InvalidUsageError("Give your own MCP servers in mcp_servers, as a dict, so that Remit's can be added.")
    variables = {**os.environ, **options.env}
    off = [it for it in ("bare", "safe-mode") if it in options.extra_args] + [
        it
        for it in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
        if variables.get(it, "").lower() in ("1", "true", "yes", "on")
    ]
    if off:
        raise InvalidUsageError(f"{off[0]} turns hooks off, so tools would go unchecked. Remove it.")


class _Hook:
    def __init__(self, host: Agent, upstreams: Sequence[str], project_dir: str) -> None:
        self._host = host
        self._upstreams = upstreams
        self._project_dir = project_dir
        self._gateway = host._origin.gateway
        self._url = self._gateway.url("/hooks/claude-code")

    async def __call__(self, event: dict[str, Any], *_: object) -> dict[str, Any]:
        # The SDK lets a call run when its hook raises.
        try:
            async with httpx.AsyncClient(**self._gateway.client_settings(), timeout=_TIMEOUT_SECONDS) as client:
                headers = self._host.headers_for(self._url)
                response = await client.post(self._url, content=json_of(self._body(event)), headers=headers)
            answer: dict[str, Any] = response.json()
            if response.status_code == 200 and answer.keys() <= _ANSWER_KEYS:
                return answer
            said = answer.get("hookSpecificOutput", {}).get("permissionDecisionReason")
            why = said or f"Refused by Remit: {self._url} gave no hook's answer (HTTP {response.status_code})."
        except Exception as error:
            why = f"Refused by Remit: {self._url} cannot be reached ({error!r}), so nothing may run."
        return _refusal(event.get("hook_event_name"), why)

    def _body(self, event: dict[str, Any]) -> dict[str, Any]:
        server = event.get("mcp_server")
        # A server of your own may have an upstream's name. Its calls never reach the MCP door, so the hook decides.
        if server and server["name"] not in self._upstreams:
            server = {**server, "source": "direct"}
        remit = {"project_dir": self._project_dir, "mcp_source": "dynamic", **_launch_of(event)}
        return {**event, "mcp_server": server, "tool_response": _shorten(event.get("tool_response")), "remit": remit}


def _refusal(name: object, reason: str) -> dict[str, Any]:
    if name == "PreToolUse":
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": name, **denial}}
    return {"decision": "block", "reason": reason} if name in _BLOCKING else {}


def _launch_of(event: dict[str, Any]) -> dict[str, Any]:
    """Which call launched a sub-agent, from the file that Claude Code keeps on it."""
    try:
        folder = Path(event["transcript_path"]).with_suffix("") / "subagents"
        meta = json.loads((folder / f"agent-{event['agent_id']}.meta.json").read_bytes())
    except (KeyError, OSError, ValueError):
        # The gateway then holds a sub-agent to the limits of everyone who may have launched it.
        return {}
    indirect = not meta.get("toolUseId") and "spawnDepth" in meta
    described = {"description": meta["description"]} if "description" in meta else {}
    return {"launch": {"id": meta.get("toolUseId"), "indirect": indirect, **described}}


def _shorten(value: object) -> object:
    """The gateway needs only a few short fields of a result, which may be larger than it takes."""
    if isinstance(value, dict):
        return {key: _shorten(it) for key, it in value.items()}
    if isinstance(value, list):
        return []
    return value[:_MAX_RESULT_TEXT] if isinstance(value, str) else value
