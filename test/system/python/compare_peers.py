"""Asks each server the same things directly and through the gateway, with the official client, and prints both."""

import asyncio
import json
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from remit_gateway import Orchestrator

folder, gateway, upstreams = Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
# The client's own choice of revision depends on how soon a server starts, so each case names one.
STATELESS = "2026-07-28"


async def ledger(client):
    progress = []

    async def note(done, total, _):
        progress.append([done, total])

    return [
        await client.call_tool("total", {"amounts": [2**60, 1]}, progress_callback=note),
        await client.call_tool("close_books", {}),
        await client.list_resource_templates(),
        await client.read_resource("ledger://years/2024"),
        await client.get_prompt("audit", {"account": "cash"}),
        progress,
    ]


async def git(client):
    return [await client.call_tool(name, {"repo_path": str(folder / "repo")}) for name in ("git_status", "git_log")]


async def fetch(client):
    return [await client.call_tool("fetch", {"url": f"http://127.0.0.1:8901/{it}"}) for it in ("page.txt", "none")]


async def ask(server, questions, mode):
    async with Client(server, mode=mode) as client:
        answers = [await client.list_tools(), *await questions(client)]
    # How long a list may be cached, and by whom, is the gateway's to say: it differs from one agent to the next.
    dump = {"mode": "json", "exclude_none": True, "exclude": {"ttl_ms", "cache_scope"}}
    return [it if isinstance(it, list) else it.model_dump(**dump) for it in answers]


async def main():
    (folder / "page.txt").write_text("Grüße from the page.")
    pages = ThreadingHTTPServer(("127.0.0.1", 8901), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=pages.serve_forever, daemon=True).start()
    server = subprocess.Popen([sys.executable, Path(__file__).with_name("fastmcp_server.py"), "8902"])
    orchestrator = Orchestrator(
        issuer="https://orchestrator.example", private_key=folder / "orchestrator.jwk", gateway=gateway
    )
    run = orchestrator.start_run(user="user-17", grant={"access": "destructive"})
    reader = await run.adelegate(grant={"access": "read"})
    answers = {}
    async with httpx2.AsyncClient(auth=run.auth, timeout=120) as http:
        cases = [("git", git, STATELESS), ("fetch", fetch, "legacy"), ("ledger", ledger, STATELESS)]
        for name, questions, mode in [*cases, ("remote", ledger, STATELESS), ("remote", ledger, "legacy")]:
            direct = upstreams[name].get("url") or StdioServerParameters(**upstreams[name])
            through = streamable_http_client(run.mcp_url(name), http_client=http)
            answers[f"{name} {mode}"] = await asyncio.gather(
                ask(direct, questions, mode), ask(through, questions, mode)
            )
        http.auth = reader.auth
        async with Client(streamable_http_client(run.mcp_url("git"), http_client=http), mode=STATELESS) as client:
            refusal = await client.call_tool(
                "git_create_branch", {"repo_path": str(folder / "repo"), "branch_name": "b"}
            )
    server.terminate()
    print(json.dumps({"answers": answers, "refusal": refusal.content[0].text}))


asyncio.run(main())
