import json
from types import SimpleNamespace

from agents import Agent, ApplyPatchTool, Runner, ShellTool, function_tool, set_tracing_disabled
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from script import DECIDE_AS, URL, hear_user, play, reader_step, run_command, save_note, scenario, tasks_in

from remit_gateway.openai_agents import mcp_server, with_remit

set_tracing_disabled(True)


def built_in(report):
    return [
        ("shell_call", {"action": {"commands": [f"touch {report}.Bash"]}}),
        ("apply_patch_call", {"operation": {"type": "create_file", "path": f"{report}.Write", "diff": "+Tidied."}}),
    ]


def results_in(call):
    outputs = [it["output"] for it in call.input if it.get("type", "").endswith("_output")]
    return [it if isinstance(it, str) else json.dumps(it) for it in outputs]


def reader_turn(call):
    results = results_in(call)
    step = reader_step(call.input[0]["content"], results, call.system_instructions, built_in)
    if isinstance(step, str):
        return [assistant_message(step)]
    (name, arguments), id = step, f"call-{len(results)}"
    if name.endswith("_call"):
        return [{"type": name, "id": id, "call_id": id, "status": "completed", **arguments}]
    return [function_call(name, arguments, call_id=id)]


async def work(folder, guarded):
    direct = MCPServerStdio(scenario.server, client_session_timeout_seconds=120)
    async with mcp_server(URL, cache_tools_list=True) if guarded else direct as files:
        await files.list_tools()
        await hear_user(guarded)
        tools = [
            function_tool(save_note),
            function_tool(run_command),
            ShellTool(executor=lambda request: run_command(request.data.action.commands[0])),
            ApplyPatchTool(editor=SimpleNamespace(create_file=lambda operation: save_note(operation.path))),
        ]
        model = ScriptedModel([ModelStep.respond(reader_turn)] * 30)
        reader = Agent(name="reader", instructions="Be brief.", model=model, tools=tools, mcp_servers=[files])
        launches = [function_call("reader", {"input": it}, call_id=f"l{i}") for i, it in enumerate(tasks_in(folder))]
        answer = ModelStep.respond(lambda call: [assistant_message(json.dumps(results_in(call)))])
        lead = Agent(name="lead", model=ScriptedModel([launches, answer]), tools=[reader.as_tool("reader", "Reads.")])
        lead = with_remit(lead, decide_as=DECIDE_AS) if guarded else lead
        return (await Runner.run(lead, scenario.instruction)).final_output


play(work)
