"""test/sdk-vectors.test.ts runs the same cases. These tests need no gateway."""

import json
from pathlib import Path

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from remit_gateway import GatewayAuth, InvalidKeyError, InvalidUsageError, Orchestrator, run_as
from remit_gateway._model import read_decision

VECTORS = json.loads((Path(__file__).parents[2] / "vectors.json").read_text(encoding="utf-8"))
KEY = ed25519.Ed25519PrivateKey.generate()


def start_run(gateway=None, key=KEY, **terms):
    orchestrator = Orchestrator(
        issuer="https://orchestrator.example", private_key=key, clock=lambda: VECTORS["now"], gateway=gateway
    )
    return orchestrator.start_run(**{"user": "u", "grant": {"access": "read"}, **terms})


def payload_of(agent):
    return jwt.decode(agent.token, options={"verify_signature": False})


@pytest.mark.parametrize("case", VECTORS["tokens"])
def test_tokens(case):
    agent = start_run(**case["run"])
    for terms in case["delegations"]:
        agent = agent.delegate(**terms)
    payload = payload_of(agent)
    assert payload.pop("jti")
    assert payload == case["payload"]


@pytest.mark.parametrize(("ttl", "seconds"), VECTORS["durations"])
def test_durations(ttl, seconds):
    assert start_run(ttl=ttl).chain[0]["exp"] == VECTORS["now"] + seconds


@pytest.mark.parametrize("terms", VECTORS["bad_delegations"])
def test_bad_delegations(terms):
    with pytest.raises(InvalidUsageError):
        start_run().delegate(**terms)


@pytest.mark.parametrize(("parts", "kept"), VECTORS["prose"])
def test_prose(parts, kept):
    assert payload_of(start_run(instruction="".join(parts)))["remit"]["instruction"] == kept


@pytest.mark.parametrize(("place", "secret"), VECTORS["secrets"])
def test_secrets(place, secret):
    run = start_run(instruction=place.replace("§", "".join(secret)))
    assert payload_of(run)["remit"]["instruction"] == place.replace("§", "[masked:secret]")


def test_a_token_goes_only_to_the_gateway():
    cases = VECTORS["addresses"]
    echo = httpx.MockTransport(lambda request: httpx.Response(200, text=request.headers.get("authorization", "")))
    with httpx.Client(auth=GatewayAuth(), transport=echo) as client:
        with run_as(start_run(cases["gateway"])) as run:
            assert {client.get(url).text for url in cases["with_token"]} == {f"Bearer {run.token}"}
            assert {client.get(url).text for url in cases["without"]} == {""}
        with pytest.raises(InvalidUsageError, match="no current agent"):
            client.get(cases["gateway"])


@pytest.mark.parametrize(("decision", "text"), VECTORS["explanations"])
def test_explanations(decision, text):
    assert read_decision(decision).explain() == text


def test_long_prose_keeps_its_end_and_a_long_grant_is_refused():
    instruction = payload_of(start_run(instruction="語\ud800 " * 50_000 + "Do not push."))["remit"]["instruction"]
    assert " … " in instruction and instruction.endswith("Do not push.")
    with pytest.raises(InvalidUsageError, match="the limit is 8192"):
        start_run(grant={"access": "read", "tools": [f"github/tool_{i}" for i in range(500)]})


@pytest.mark.parametrize(
    ("algorithm", "key"),
    [
        ("EdDSA", KEY),
        ("ES256", ec.generate_private_key(ec.SECP256R1())),
        ("RS256", rsa.generate_private_key(65537, 2048)),
    ],
)
def test_a_private_key_is_taken_as_people_save_it_and_a_public_one_never(algorithm, key):
    jwk, public = (jwt.get_algorithm_by_name(algorithm).to_jwk(it) for it in (key, key.public_key()))
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    for form in key, json.loads(jwk), f"\ufeff{jwk}\r\n", jwk.encode("utf-16"), pem.replace(b"\n", b"\r\n"):
        assert jwt.PyJWS().decode(start_run(key=form).token, key.public_key(), [algorithm])
    for form in public, "orchestrator.jwk", Path("missing.jwk"), None:
        with pytest.raises(InvalidKeyError):
            start_run(key=form)
