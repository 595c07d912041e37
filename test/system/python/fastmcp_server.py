"""A FastMCP server with one of each thing that MCP carries. With a port it serves HTTP, and otherwise stdio."""

import sys

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError

server = FastMCP("ledger")


@server.tool(annotations={"readOnlyHint": True})
async def total(amounts: list[int], context: Context) -> dict[str, int]:
    """Adds up."""
    await context.report_progress(1, 2)
    return {"total": sum(amounts)}


@server.tool
def close_books() -> str:
    raise ToolError("Die Bücher sind schon geschlossen.")


@server.resource("ledger://years/{year}")
def year(year: int) -> str:
    return f"The year {year}."


@server.prompt
def audit(account: str) -> str:
    return f"Audit {account}."


if len(sys.argv) > 1:
    server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False, log_level="error")
else:
    server.run(show_banner=False, log_level="error")
