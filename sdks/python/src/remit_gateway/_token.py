"""Reads and signs delegation tokens, which docs/tokens.md describes."""

import json
import math
import os
import re
import secrets
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, cast

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ._errors import InvalidKeyError, InvalidTokenError, InvalidUsageError
from ._grant import check_grant, check_name
from ._model import Duration, Link
from ._prose import mask, shorten

KeyObject = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
PrivateKey = str | bytes | os.PathLike[str] | Mapping[str, object] | KeyObject

MAX_TOKEN_BYTES = 8192
MAX_CHAIN_LINKS = 32
# The bytes of instruction and of each task that a token keeps. The second pair is for chains with large grants.
_PROSE_BYTES = ((2000, 400), (400, 80))
_REGISTERED = ("iss", "aud", "sub", "jti", "iat", "nbf", "exp", "remit")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "": 1}
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"


def seconds_of(duration: Duration, option: str) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(seconds, str) and re.fullmatch(rf"{_AMOUNT}|(?:{_AMOUNT}(?:ms|[smhd]))+", seconds.strip()):
        seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall(rf"({_AMOUNT})(ms|[smhd]|)", seconds))
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds <= 3650 * 86_400:
        raise InvalidUsageError(
            f"{option}: expected a duration above zero and up to ten years: seconds, or such as 90s, 15m, 2h, 30d"
        )
    return seconds


def read_claims(token: str) -> dict[str, Any]:
    """A token's claims, without checking its signature or its times."""
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
        links = claims["remit"]["chain"]
        if claims["remit"]["v"] == 1 and links and all(it["agent"] and it["exp"] + claims["exp"] for it in links):
            return claims
    except (jwt.PyJWTError, KeyError, TypeError):
        pass
    raise InvalidTokenError("The token is not one of Remit's: expected a JWT with a `remit` claim of version 1.")


def new_link(terms: Mapping[str, Any], now: float, above: Sequence[Link] = ()) -> Link:
    """The link for a new agent, which never outlasts the chain above it."""
    if len(above) >= MAX_CHAIN_LINKS:
        raise InvalidUsageError(f"A chain has at most {MAX_CHAIN_LINKS} links.")
    link = {key: value for key, value in terms.items() if value is not None}
    for key, check in ("agent", check_name), ("type", check_name), ("grant", check_grant), ("self_grant", check_grant):
        if key in link:
            check(link[key], key)
    if not above and "access" not in link.get("grant", {}):
        raise InvalidUsageError("grant.access: the root must state its access: read, write or destructive")
    if link.pop("quarantine", False):
        link["quarantine"] = True
    link.setdefault("agent", f"{link.get('type', 'agent')[:64]}-{secrets.token_hex(6)}" if above else "main")
    wanted = math.floor(now) + math.ceil(seconds_of(link.pop("ttl", 3600), "ttl"))
    return cast(Link, {**link, "exp": min([wanted, *(it["exp"] for it in above)])})


class Signer:
    def __init__(self, private_key: PrivateKey, clock: Callable[[], float]) -> None:
        self.clock = clock
        self._key, kid = _read_key(private_key)
        self._algorithm = _algorithm_of(self._key)
        self._headers = {"typ": "remit+jwt", **({"kid": kid} if kid else {})}

    def sign(self, claims: Mapping[str, Any], chain: Sequence[Link]) -> str:
        """A token for `chain`, in the run that `claims` belongs to and with its user's claims."""
        remit = claims["remit"]
        payload = {key: value for key, value in claims.items() if key not in _REGISTERED} | remit.get("claims", {})
        payload |= {"iss": remit.get("root_iss", claims["iss"]), "aud": claims["aud"], "sub": claims["sub"]}
        payload |= {"jti": str(uuid.uuid4()), "iat": math.floor(self.clock()), "exp": chain[-1]["exp"]}
        for instruction_bytes, task_bytes in _PROSE_BYTES:
            links = [{**link, **_prose(link, "task", task_bytes)} for link in chain]
            instruction = _prose(remit, "instruction", instruction_bytes)
            payload["remit"] = {"v": 1, "run": remit["run"], **instruction, "chain": links}
            if remit.get("host"):
                payload["remit"]["host"] = True
            token = jwt.PyJWS().encode(json_of(payload), self._key, self._algorithm, self._headers)
            if len(token) <= MAX_TOKEN_BYTES:
                return token
        raise InvalidUsageError(
            f"The token would be {len(token)} bytes, and the limit is {MAX_TOKEN_BYTES}. Use patterns such as "
            "github/issue_* in place of long lists, or move the grant to an `agents` entry."
        )


def json_of(value: object) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise InvalidUsageError(f"Only JSON can be sent to the gateway: {error}") from error
    # A lone surrogate comes out as JSON's own escape for it.
    return text.encode(errors="backslashreplace")


def _prose(holder: Mapping[str, object], key: str, max_bytes: int) -> dict[str, str]:
    text = holder.get(key)
    if text is None:
        return {}
    if not isinstance(text, str):
        raise InvalidUsageError(f"{key}: expected text")
    # Masking comes first, because shortening could cut a secret to a stump that no detector knows.
    return {key: shorten(mask(text), max_bytes)}


def _read_key(given: PrivateKey) -> tuple[KeyObject, str | None]:
    if isinstance(given, KeyObject):
        return given, None
    if isinstance(given, os.PathLike):
        try:
            given = Path(given).read_bytes()
        except OSError as error:
            raise InvalidKeyError(f"Cannot read the private key: {error}") from error
    try:
        text = given.decode(json.detect_encoding(given)) if isinstance(given, bytes) else given
        text = text.lstrip("\ufeff").strip() if isinstance(text, str) else json.dumps(dict(text))
        jwk = json.loads(text) if text.startswith("{") else {}
        key = jwt.PyJWK(jwk).key if jwk else load_pem_private_key(text.encode(), None)
        if isinstance(key, KeyObject):
            return key, jwk.get("kid")
    except (jwt.PyJWTError, ValueError, TypeError, KeyError):
        # No cause is attached, because a parser's message may quote the key.
        pass
    raise InvalidKeyError("Expected a private key, as a JWK, PEM, or the Path of either. `remit keygen` makes one.")


def _algorithm_of(key: KeyObject) -> str:
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return "EdDSA"
    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1):
        return "ES256"
    if isinstance(key, rsa.RSAPrivateKey) and key.key_size >= 2048:
        return "RS256"
    raise InvalidKeyError("Expected an Ed25519, P-256 or RSA key of 2048 bits or more.")
