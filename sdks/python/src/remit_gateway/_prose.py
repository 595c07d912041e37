"""Masks and shortens the prose that goes into a token, since whoever holds the token can read it.

These detectors know the common shapes. The gateway has more, and masks the prose again before it shows or logs any.
"""

import json
import re
from collections.abc import Callable

_CLASSES = ("secret", "card", "iban", "ssn", "email", "phone")
_VENDOR_PREFIXES = (
    r"gh[pousr]_|github_pat_|gl[a-z]{2,5}-|xox[abeoprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|sk-|AIza|GOCSPX-|ya29\.|npm_"
    r"|pypi-|rubygems_|dckr_[po]at_|hf_|gsk_|xai-|pplx-|r8_|lsv2_|SG\.|shp(?:at|ca|pa|ss)_|do[opr]_v1_|dapi|hv[sb]\."
    r"|ATATT3|lin_api_|ntn_|glsa_|glc_|sntry[su]_|sbp_|sb_secret_|AGE-SECRET-KEY-"
)


def _is_random(text: str) -> bool:
    return any(re.search(r"\d", run) and re.search("[A-Za-z]", run) for run in re.findall(r"[A-Za-z\d]{12,}", text))


def _is_password(text: str) -> bool:
    return bool(re.search(r"\d", text) and re.search("[A-Za-z]", text)) and text[0] not in "$<{[/"


def _passes_luhn(text: str) -> bool:
    digits = [int(it) for it in reversed(text) if it.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * it, 10)) for it in digits[1::2])) % 10 == 0


def _passes_mod_97(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(it, 36)) for it in compact[4:] + compact[:4])) % 97 == 1


# Each pattern's one group is what gets masked. Each starts only at a word's edge, which keeps the search linear.
_DETECTORS: list[tuple[str, str, Callable[[str], bool]]] = [
    ("secret", r"(?s)(-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z))", bool),
    ("secret", r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]+\.[\w.-]*[\w-])", bool),
    ("secret", r"\b(A[KS]IA[A-Z\d]{16})\b", bool),
    ("secret", rf"(?<![A-Za-z\d])((?:{_VENDOR_PREFIXES})[\w.-]{{19,}}[\w-])", _is_random),
    ("secret", r"://[^\s/:@]{0,256}:([^\s/@]{1,256})@", bool),
    ("secret", r"(?i)\b(?:bearer|basic) ([\w.+/=-]{16,})", _is_password),
    (
        "secret",
        r"""(?i)(?:password|passwd|pwd|secret|token|_key|apikey)["']? ?[:=] ?["']?([^\s"',;]{8,})""",
        _is_password,
    ),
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
