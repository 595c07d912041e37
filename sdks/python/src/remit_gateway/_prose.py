"""Masks and shortens the prose that goes into a token, since whoever holds the token can read it.

These detectors are simpler than the gateway's, which masks the prose again before it shows or logs any.
"""

import base64
import json
import re
from collections.abc import Callable
from importlib.resources import files

_CLASSES = ("secret", "card", "iban", "ssn", "email", "phone")
# The file is a copy of the gateway's patterns for vendors' keys, which test/sdk-vectors.test.ts keeps up to date.
_KEY_SHAPES = "|".join(files(__package__).joinpath("key_shapes.txt").read_text().splitlines())
# A variable, a path, a stand-in or a word such as "base64" can stand where a credential does.
_PLACEHOLDER = (
    r"(?i)^(?:\$\w+$|\$[{(]|[<{\[]|[.~]*/[\w.-]+/[a-z.]|(?:base64|sha-?[125]|utf-?8|x509)[a-z\d-]{0,12}$)"
    r"|your[_-]|example|placeholder|change[_-]?me|\*{3}|x{8}|\.{3}"
)
_CREDENTIAL_NAME = r"pass(?:word|wd|phrase)|pwd|secret|token|(?:api|access|secret|private|license)[_-]?key|key-data"
_VALUE = r"""((?:(?![&,;][\w.-]{1,40}=)[^\s"'<]){5,}[^\s"'<\\.,;&])"""
# What a line of a PEM block can hold, with the line ends, escapes and quotes before it.
_PEM_LINE = r"""(?:[\s"',+]|\\+[rn]){0,40}(?:[A-Za-z\d+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): .{1,100})"""


def _is_given(text: str) -> bool:
    return not re.search(_PLACEHOLDER, text[:80])


def _is_password(text: str) -> bool:
    return _is_given(text) and bool(re.search(r"\d", text) and re.search("[A-Za-z]", text))


def _is_vendor_key(text: str) -> bool:
    """A name made of words, such as sk-proj-settings-for-the-team, can have a key's shape."""
    return _is_given(text) and not re.fullmatch(r"(?:[a-z]{1,14}\d{0,3}[_.-]){1,20}[a-z]{1,14}\d{0,3}", text)


def _has_key(block: str) -> bool:
    return bool(re.search(r"[A-Za-z\d+/]{40}", block))


def _is_random(text: str) -> bool:
    return _is_password(text) and bool(re.search("[a-z]", text) and re.search("[A-Z]", text))


def _passes_luhn(text: str) -> bool:
    digits = [int(it) for it in reversed(text) if it.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * it, 10)) for it in digits[1::2])) % 10 == 0


def _passes_mod_97(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(it, 36)) for it in compact[4:] + compact[:4])) % 97 == 1


_IsReal = Callable[[str], bool]

# Each pattern's first group is what gets masked. Each starts at a fixed mark or at a word's edge, and so is linear.
_SECRETS: list[tuple[str, _IsReal]] = [
    # Private keys: a whole PEM block, one that was cut short, one in base64, a JWK and PuTTY's.
    (r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?:(?!-----BEGIN)[\s\S]){0,16384}?-----END [A-Z ]{0,40}-----)", _has_key),
    (rf"(-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----(?:{_PEM_LINE})+)", bool),
    (r"(LS0tLS1CRUdJTi[A-Za-z\d+/]{50,}={0,2})", lambda it: b"PRIVATE KEY" in base64.b64decode(it[:64])),
    (r"""\b(?:d|p|q|dp|dq|qi|k)["']\s{0,4}:\s{0,4}["']([\w-]{22,})""", _is_random),
    (r"Private-Lines: \d{1,3}\r?\n((?:[A-Za-z\d+/=]{4,64}\r?\n){1,200})", bool),
    # An AWS secret, which is known by the key id before it, then JWTs and vendors' keys.
    (r"\bA[KS]IA[A-Z\d]{16}\b[\s\S]{0,120}?(?<![A-Za-z\d+/])([A-Za-z\d+/]{40})(?![A-Za-z\d+/=])", _is_random),
    (r"(?<![\w-])(eyJ[\w-]{8,}\.(?:[\w-]+\.[\w.-]*[\w-]|eyJ[\w-]*))", bool),
    (rf"(?<![A-Za-z\d])({_KEY_SHAPES})", _is_vendor_key),
    # URLs and headers.
    (r"://[^\s/:@]{0,256}:([^\s/]{1,256})@", _is_given),
    (r"://([\w-]{20,256})@", _is_password),
    (r"(?i)[?&;](?:sig|(?:x-(?:amz|goog|oss)-)?signature)=([\w%+/=~-]{20,})", _is_password),
    (r"(?i)\b(?:bearer|basic) ([\w.+/=-]{16,})", _is_password),
    (r"""(?i)\bcookie["']?: ?["']?((?:[\w.-]{1,100}=[^\s;"']*(?:; ?)?){1,100})""", _is_password),
    # Commands, .netrc, .pgpass, Docker's config.json and .NET's settings.
    (r"""\bcurl\b.{0,200}? (?:-u|--user)[ =]["']?[\w.@-]{1,64}:([^\s"']{6,})""", _is_password),
    (r"""\b(?:mysql|mariadb)\w{0,5}(?: [^\n|;&]{0,200}?)? -p["']?([^\s"']{6,})""", _is_password),
    (
        r"""\b(?:sshpass|(?:docker|podman|az) login|redis-cli)\b[^\n|;&]{0,200}? -[pa] ["']?([^\s"']{6,})""",
        _is_password,
    ),
    (r"\bmachine\s{1,9}\S{1,253}\s{1,20}login\s{1,9}\S{1,200}\s{1,20}password\s{1,9}(\S{6,})", _is_given),
    (r"(?m)^[\w.*-]{1,253}:(?:[56]432|\*):[\w*-]{1,63}:[\w.@-]{1,63}:(\S{6,200})$", _is_given),
    (r"""\bauth["']?: ?["']?([A-Za-z\d+/]{16,}={0,2})""", _is_random),
    (rf"""(?i)(?:{_CREDENTIAL_NAME})"\s{{1,9}}value="([^"\s]{{6,}})""", _is_password),
    # A value that its name gives away: `password=…`, `<secret>…`, "the password is …" and `--token …`.
    (
        rf"""(?i)(?:{_CREDENTIAL_NAME}|_key|_pat)(?:\\?["']? ?(?:=>|:=|[:=])\*{{0,2}}|>| is:?) ?\\?["']?{_VALUE}""",
        _is_password,
    ),
    (rf"""(?i)--[a-z-]{{0,30}}(?:{_CREDENTIAL_NAME}) ["']?{_VALUE}""", _is_password),
]
_DETECTORS: list[tuple[str, str, _IsReal]] = [
    *(("secret", pattern, is_real) for pattern, is_real in _SECRETS),
    ("iban", r"\b([A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?)\b", _passes_mod_97),
    ("card", r"(?<![\w.-])([2-6]\d{3}(?:[ -]?\d){10,15})(?![\w-])", _passes_luhn),
    ("ssn", r"(?<![\w-])((?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4})(?![\w-])", bool),
    ("email", r"(?<![\w.+-])((?!git@)[\w.+-]{1,64}@(?:[A-Za-z\d-]{1,63}\.){1,8}[A-Za-z]{2,24})\b", bool),
    ("phone", r"(?<![\w+])(\+[1-9](?:[ ().-]{0,2}\d){9,14})(?!\w)", bool),
]


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which the gateway refuses."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def mask(text: str) -> str:
    """Replaces each match with `[masked:<class>]`."""
    text = well_formed(text)
    for name, pattern, is_real in _DETECTORS:
        kept, start = [], 0
        for match in re.finditer(pattern, text, re.ASCII):
            if is_real(match[1]):
                kept += [text[start : match.start(1)], f"[masked:{name}]"]
                start = match.end(1)
        text = "".join(kept) + text[start:]
    return text


def shorten(text: str, max_bytes: int) -> str:
    """Cuts from the middle, because a prompt's limits tend to come at its end. The marks stay, for screening."""
    marks = "".join(f"[masked:{name}] " for name in _CLASSES if f"[masked:{name}]" in text)
    gap = f" … {marks}… " if marks else " … "
    short, keep = text, max_bytes // 2
    while keep > 0 and len(json.dumps(short, ensure_ascii=False).encode()) > max_bytes:
        if keep * 2 < len(text):
            short = text[:keep] + gap + text[-keep:]
        keep = int(keep * 0.9)
    return short
