"""A user's program. Its arguments are the prompt and, to go through Remit, the run's grant."""

import asyncio
import json
import sys
from pathlib import Path

from claude_agent_sdk import ClaudeAgentOptions, query

from remit_gateway import Orchestrator
from remit_gateway.claude_agent_sdk import remit_options


async def main(prompt, grant=None):
    options = ClaudeAgentOptions(model="claude-haiku-4-5", permission_mode="bypassPermissions")
    server = json.loads((Path.home() / "server.json").read_text())
    if grant:
        options.mcp_servers = {"own": server}
        orchestrator = Orchestrator(issuer="test", private_key=Path.home() / "key.jwk", gateway="http://127.0.0.1:8787")
        options = remit_options(orchestrator.start_run(user="ada", grant=json.loads(grant)), ["files"], options)
    else:
        options.mcp_servers = {"files": server}
    async for message in query(prompt=prompt, options=options):
        print(type(message).__name__)


asyncio.run(main(*sys.argv[1:]))
