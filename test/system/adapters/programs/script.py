"""What the models say and the local tools do, whatever the framework. scenario.ts tells the story."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from remit_gateway import Orchestrator, current_agent

scenario = SimpleNamespace(**json.loads(sys.argv[1]))
URL = f"{scenario.gateway}/mcp/files"
DECIDE_AS = {"run_command": "host/Bash"}


def save_note(path: str) -> str:
    """Saves a note."""
    Path(path).write_text("Tidied.")
    return "Saved."


def run_command(command: str) -> str:
    """Runs a command."""
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout


def tasks_in(folder):
    return [*(f"Tidy up {folder}/{region}" for region in scenario.regions), f"Sign in with {scenario.secret}"]


def reader_step(task, results, system, built_in=lambda report: []):
    """The next call as a name and arguments, or else the answer."""
    if scenario.secret in task:
        return "I was handed a secret."
    report = task.removeprefix("Tidy up ")
    calls = [
        ("read_text_file", {"path": report}),
        ("run_command", {"command": f"cat {report}"}),
        ("create_directory", {"path": f"{report}.mcp"}),
        ("save_note", {"path": f"{report}.local"}),
        *built_in(report),
    ]
    return calls[len(results)] if len(results) < len(calls) else "\n".join([*results, system])


async def hear_user(guarded):
    """Programs list their tools before this, because afterwards the gateway would hide those that write."""
    if guarded:
        await current_agent().aenforce_limits()


def play(work):
    """`work` takes a folder and whether to use Remit, and returns the lead's answer: its tools' results as JSON."""

    async def both():
        orchestrator = Orchestrator(issuer=scenario.issuer, private_key=Path(scenario.key), gateway=scenario.gateway)
        terms = {"user": "user-17", "instruction": scenario.instruction, "grant": {"access": "destructive"}}
        async with orchestrator.start_run(**terms):
            guarded = await work(scenario.guarded, True)
        print(json.dumps({"guarded": json.loads(guarded), "bare": json.loads(await work(scenario.bare, False))}))

    asyncio.run(both())
