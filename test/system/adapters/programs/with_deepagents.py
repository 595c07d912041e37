import json
from pathlib import Path

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from fastmcp.client.transports import StdioTransport
from langchain.mcp import MCPAdapter
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from script import DECIDE_AS, URL, hear_user, play, reader_step, run_command, save_note, scenario, tasks_in

from remit_gateway.langchain import mcp_tools, with_remit


def built_in(report):
    return [("write_file", {"file_path": f"/{Path(report).name}.Write", "content": "Tidied."})]


def calling(calls, turn):
    return AIMessage("", tool_calls=[{"id": f"{turn}-{i}", "name": n, "args": a} for i, (n, a) in enumerate(calls)])


class Scripted(BaseChatModel):
    folder: str
    _llm_type = property(lambda _: "scripted")

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *_, **__):
        system, humans, results = ([it.text for it in messages if it.type == t] for t in ("system", "human", "tool"))
        if humans[0] != scenario.instruction:
            # The general-purpose sub-agent has deepagents' own prompt, which should have been kept.
            prompt = system[0].replace("In order to complete the objective", "Be brief.")
            step = reader_step(humans[0], results, prompt, built_in)
            message = AIMessage(step) if isinstance(step, str) else calling([step], len(results))
        elif results:
            message = AIMessage(json.dumps(results))
        else:
            launches = zip(tasks_in(self.folder), ["reader", "general-purpose"] * 2, strict=True)
            message = calling([("task", {"description": task, "subagent_type": kind}) for task, kind in launches], 0)
        return ChatResult(generations=[ChatGeneration(message=message)])


async def work(folder, guarded):
    tools = await (mcp_tools(URL) if guarded else MCPAdapter(StdioTransport(**scenario.server)).list_tools())
    await hear_user(guarded)
    settings = {
        "model": Scripted(folder=folder),
        "tools": [*(it for it in tools if it.name in ("read_text_file", "create_directory")), save_note, run_command],
        "subagents": [{"name": "reader", "description": "Reads a report.", "system_prompt": "Be brief."}],
        "backend": FilesystemBackend(folder),
    }
    lead = create_deep_agent(**(with_remit(settings, decide_as=DECIDE_AS) if guarded else settings))
    return (await lead.ainvoke({"messages": [scenario.instruction]}))["messages"][-1].text


play(work)
