import json

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from script import DECIDE_AS, URL, hear_user, play, reader_step, run_command, save_note, scenario, tasks_in

from remit_gateway.pydantic_ai import Remit, mcp_toolset


def results_in(messages):
    return [str(part.content) for it in messages for part in it.parts if part.part_kind == "tool-return"]


def reader_model(messages, info):
    step = reader_step(messages[0].parts[0].content, results_in(messages), info.instructions)
    return ModelResponse([TextPart(step) if isinstance(step, str) else ToolCallPart(*step)])


async def work(folder, guarded):
    def lead_model(messages, _):
        if results := results_in(messages):
            return ModelResponse([TextPart(json.dumps(results))])
        return ModelResponse([ToolCallPart("reader", {"task": task}) for task in tasks_in(folder)])

    files = (
        mcp_toolset(URL, init_timeout=120)
        if guarded
        else MCPToolset(StdioTransport(**scenario.server), init_timeout=120)
    )
    remit = [Remit(subagents={"reader": {}}, decide_as=DECIDE_AS)] if guarded else []
    shared = {"toolsets": [files], "tools": [save_note, run_command], "capabilities": remit}
    subagent = Agent(FunctionModel(reader_model), instructions="Be brief.", **shared)
    lead = Agent(FunctionModel(lead_model), **shared)

    @lead.tool_plain
    async def reader(task: str) -> str:
        return (await subagent.run(task)).output

    await hear_user(guarded)
    return (await lead.run(scenario.instruction)).output


play(work)
