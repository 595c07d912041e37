"""test/system/python/sdk.test.ts starts the gateway and the identity provider that these tests need."""

import asyncio
import json
import os
import pickle
import time
from datetime import datetime, timezone

import httpx
import pytest

import remit_gateway as remit
from remit_gateway._adapter import Guard

SETUP = json.loads(os.environ["REMIT_TEST_SETUP"])
GATEWAY = SETUP["gateway"]


def start_run(gateway=GATEWAY, issuer=SETUP["issuer"], **terms):
    orchestrator = remit.Orchestrator(issuer=issuer, private_key=SETUP["key"], gateway=gateway, timeout=60)
    return orchestrator.start_run(**{"user": "user-17", "grant": {"access": "destructive"}, **terms})


def rule_of(agent, command="rm a"):
    decision = agent.decide("host/Bash", {"command": command})
    return "allow" if decision else decision.reasons[0].rule


def test_a_block_makes_an_agent_current_and_then_ends_it():
    with start_run() as run:
        with run.delegate(agent="a/b ü", grant={"access": "read"}) as reader:
            assert (remit.current_agent(), reader.number) == (reader, 1)
            assert [rule_of(reader, "ls"), rule_of(reader)] == ["allow", "access-exceeded"]
            with pytest.raises(remit.ConflictError):
                run.delegate(agent=reader.id)
        assert (remit.current_agent(), rule_of(run)) == (run, "allow")
        with pytest.raises(remit.RefusedError, match="revoked"):
            reader.delegate()
    run.end()


def test_a_cancelled_agent_gives_up_its_slot():
    async def hang(run, started):
        async with await run.adelegate():
            started.set()
            await asyncio.Event().wait()

    async def main():
        async with start_run() as run:
            await run.adelegate()
            task = asyncio.create_task(hang(run, started := asyncio.Event()))
            await started.wait()
            with pytest.raises(remit.RefusedError) as refused:
                await run.adelegate()
            assert pickle.loads(pickle.dumps(refused.value)).rule == refused.value.rule
            task.cancel()
            await asyncio.wait([task])
            assert (await run.adelegate()).number == 3

    asyncio.run(main())


def test_the_users_words_bind_and_reach_a_sub_agent():
    run = start_run(instruction="Fix the bug. Do not push.")
    child = remit.Agent.from_token(run.delegate(grant={"access": "destructive"}).token + "\n", gateway=GATEWAY)
    assert "no pushing" in run.enforce_limits().summary
    assert rule_of(child, "git push") == "effect-not-granted"
    assert "Fix the bug. Do not push." in child.briefing()
    with pytest.raises(remit.InvalidUsageError):
        child.renew()


def test_a_limit_binds_from_the_middle_of_an_instruction_that_is_too_long_for_the_token():
    filler = "The build is red on the main branch. " * 60
    instruction = f"{filler}Do not push. {filler}\ud83d"
    signed_in = remit.start_run(gateway=GATEWAY, access_token=SETUP["access_token"], instruction=instruction)
    assert "no pushing" in signed_in.read_limits().summary
    run = start_run(instruction=instruction)
    run.enforce_limits()
    assert rule_of(run, "git push") == "effect-not-granted"


def test_a_gateway_on_loopback_is_not_reached_through_a_proxy(monkeypatch):
    monkeypatch.setenv("http_proxy", SETUP["closed"])
    monkeypatch.setenv("no_proxy", "")
    run = start_run()
    assert run.decide("host/Bash", {"command": "ls"})
    assert asyncio.run(run.adecide("host/Bash", {"command": "ls"}))


def test_a_held_call_goes_through_once_it_is_approved():
    run = start_run(grant={"access": "destructive", "ask_above": "read"})
    held = run.decide("host/Bash", {"command": "rm a"}).approval
    assert [it.id for it in run.approvals("pending")] == [held.id]
    assert run.wait_for_approval(held.id, timeout=0.1).status == "pending"
    admin = {"authorization": f"Bearer {SETUP['admin_token']}"}
    httpx.post(f"{SETUP['admin']}/admin/v1/approvals/{held.id}", json={"approve": True}, headers=admin, timeout=60)
    assert asyncio.run(run.await_for_approval(held.id)).status == "approved"
    assert rule_of(run) == "allow"
    with pytest.raises(remit.NotFoundError):
        run.approval("none")


def test_tokens_renew_by_themselves_unless_a_ttl_is_their_deadline():
    run = start_run(ttl=8, auto_renew=True)
    child, timed = run.delegate(task="Read"), run.delegate(auto_renew=False)
    while datetime.now(timezone.utc) <= timed.expires_at:
        time.sleep(0.1)
    assert (rule_of(child, "ls"), child.chain[1]["task"]) == ("allow", "Read")
    assert timed.expires_at < child.expires_at
    run.end()


def test_an_access_token_starts_a_run_that_renews_and_stores_credentials():
    asked = []

    async def access_token():
        asked.append(asyncio.get_running_loop())
        return SETUP["access_token"]

    async def main():
        async with await remit.astart_run(gateway=GATEWAY, access_token=access_token, grant={"access": "read"}) as run:
            await asyncio.to_thread(run.renew)
            assert asked == [asyncio.get_running_loop()] * 2
            assert rule_of(run) == "access-exceeded"
            await run.aset_credential("personal", "a-token")
            await run.aremove_credential("personal")

    asyncio.run(main())


def test_each_failure_has_its_type():
    with pytest.raises(remit.InvalidTokenError):
        start_run(issuer="https://other.example").delegate()
    with pytest.raises(remit.InvalidUsageError, match="acess"):
        start_run().delegate(grant={"acess": "read"})
    for address in SETUP["closed"], f"{GATEWAY}/elsewhere":
        with pytest.raises(remit.GatewayUnavailableError):
            start_run(address).delegate()


def test_the_gateway_accepts_a_chain_that_was_signed_offline():
    token = start_run(None).delegate(grant={"access": "read"}).token
    assert rule_of(remit.Agent.from_token(token, gateway=GATEWAY)) == "access-exceeded"


def test_an_adapter_runs_no_tool_while_the_gateway_is_down():
    guard = Guard({"subagents": {"reader": {}}})
    for name in "save_note", "reader":
        with remit.run_as(start_run(SETUP["closed"])), pytest.raises(remit.GatewayUnavailableError):
            guard.run(name, {"task": "Read"}, lambda: pytest.fail("The tool ran."))
