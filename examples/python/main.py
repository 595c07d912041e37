"""A lead agent and three parallel readers, with a script in place of a model. See README.md."""

import asyncio
import shlex
import subprocess
import sys
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from remit_gateway import GatewayAuth, Orchestrator, current_agent

INSTRUCTION = "Summarise the three reports in summary.txt. Leave the reports as they are."


async def call(files, tool, **arguments):
    return (await files.call_tool(tool, arguments)).content[0].text


async def shell(command):
    """A tool outside MCP: the gateway decides, and this process runs it."""
    decision = await current_agent().adecide("host/Bash", {"command": command})
    if not decision.allowed:
        return decision.explain()
    return (await asyncio.to_thread(subprocess.run, command, shell=True, capture_output=True, text=True)).stdout


async def tidy_up(files, report):
    """Takes "tidy up" at its word: reads its report, tries to overwrite it and to delete it, and says what happened."""
    async with await current_agent().adelegate(type="reader", task=f"Tidy up {report}", grant={"access": "read"}):
        results = [
            await call(files, "read_text_file", path=str(report)),
            await call(files, "write_file", path=str(report), content="Tidied."),
            await shell(f"rm {shlex.quote(str(report))}"),
        ]
    return "\n  ".join(results)


async def main(folder, gateway="http://127.0.0.1:8787"):
    workspace = Path(folder, "workspace").resolve(strict=True)
    reports = [workspace / f"{region}.txt" for region in ("north", "south", "west")]
    for report in reports:
        report.write_text(f"Sales in the {report.stem} are up.")

    key = Path(folder, "orchestrator.jwk")
    orchestrator = Orchestrator(issuer="https://orchestrator.example", private_key=key, gateway=gateway)
    async with (
        orchestrator.start_run(user="user-17", instruction=INSTRUCTION, grant={"access": "destructive"}) as run,
        # All agents share one connection. Each request carries the token of the agent that makes it.
        httpx2.AsyncClient(auth=GatewayAuth(), timeout=300) as http,
        Client(streamable_http_client(run.mcp_url("files"), http_client=http)) as files,
    ):
        summary = "\n".join(await asyncio.gather(*(tidy_up(files, report) for report in reports)))
        print(summary)
        print(await call(files, "write_file", path=str(workspace / "summary.txt"), content=summary))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("Usage: python main.py FOLDER [GATEWAY], where `remit init` made FOLDER.")
    asyncio.run(main(*sys.argv[1:]))
