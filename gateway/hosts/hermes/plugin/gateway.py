"""Posts hook events to the gateway. It uses the standard library alone, since it runs in Hermes's environment."""

import json
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 20
ANSWER_KEYS = {"decision", "reason", "systemMessage", "hookSpecificOutput"}
ROUTED = "remit"
"""The `source` of an MCP server whose connection leads to the gateway."""


class Refused(Exception):
    """The gateway said no, or gave no answer. The message is for the model."""


class Gateway:
    def __init__(self, connection_file: str) -> None:
        connection = json.loads(Path(connection_file).read_text(encoding="utf-8"))
        self.url: str = connection["url"].rstrip("/")
        self.headers = {"Authorization": f"Bearer {connection['token']}"}
        self._context = {key: connection[key] for key in ("admin_config", "command") if key in connection}

    def post(self, event: dict[str, Any]) -> str | None:
        """Returns what the agent is to be told. Raises `Refused` unless the gateway lets the event go ahead."""
        context = {**self._context, "mcp_source": ROUTED, **event.get("remit", {})}
        status, answer = self._exchange(json.dumps({**event, "remit": context}, default=str))
        specific = answer.get("hookSpecificOutput", {})
        if "systemMessage" in answer:
            print(answer["systemMessage"], file=sys.stderr)
        if "permissionDecision" in specific or "decision" in answer:
            raise Refused(specific.get("permissionDecisionReason") or answer.get("reason"))
        if status != 200 or not answer.keys() <= ANSWER_KEYS:
            raise self._unusable(f"gave no hook's answer (HTTP {status})")
        told: str | None = specific.get("additionalContext")
        return told

    def _exchange(self, body: str) -> tuple[int, dict[str, Any]]:
        url = urlsplit(self.url)
        connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=TIMEOUT_SECONDS)
        try:
            connection.request("POST", f"{url.path}/hooks/hermes", body, self.headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
        except (OSError, HTTPException, ValueError) as error:
            raise self._unusable(f"cannot be reached ({error})") from error
        finally:
            connection.close()

    def _unusable(self, why: str) -> Refused:
        advice = "Tell the user to start it, or to run `remit doctor`."
        return Refused(f"Refused by Remit: The gateway at {self.url} {why}, so nothing may run. {advice}")
