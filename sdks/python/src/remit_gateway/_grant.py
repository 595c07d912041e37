"""What an agent may do, and the check that catches a mistyped limit before it is signed."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Literal, NoReturn, TypedDict, get_args

from ._errors import InvalidUsageError

Access = Literal["read", "write", "destructive"]
Effect = Literal["commit", "push", "install", "delete", "publish"]


class Condition(TypedDict, total=False):
    one_of: list[str | float | bool | None]
    glob: str | list[str]
    path_under: list[str]
    host_in: list[str]
    min: float
    max: float
    optional: bool


class ArgumentGrant(TypedDict):
    tools: list[str]
    where: dict[str, Condition]


class DelegateGrant(TypedDict, total=False):
    types: list[str]
    deny_types: list[str]
    max_launches: int
    max_depth: int


class Grant(TypedDict, total=False):
    """A field that is absent sets no new limit. docs/tokens.md describes each."""

    access: Access
    tools: list[str]
    deny_tools: list[str]
    resources: list[str]
    prompts: list[str]
    args: list[ArgumentGrant]
    deny_effects: list[Effect]
    write_paths: list[str]
    deny_write_paths: list[str]
    deny_commands: list[str]
    ask_above: Access
    max_calls: int
    delegate: Literal[False] | DelegateGrant


Check = Callable[[object, str], None]
"""Raises if the value is wrong. The text says where the value stands, such as `grant.tools[0]`."""


def _fail(place: str, expected: str) -> NoReturn:
    raise InvalidUsageError(f"{place}: expected {expected}")


def _holds(test: Callable[[object], object], expected: str) -> Check:
    return lambda value, place: None if test(value) else _fail(place, expected)


def _text(pattern: str, expected: str) -> Check:
    def fits(value: object) -> object:
        return isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value) and re.search(pattern, value, re.S)

    return _holds(fits, expected)


def _word(words: tuple[str, ...]) -> Check:
    return _holds(lambda value: value in words, f"one of {', '.join(words)}")


def _list(each: Check) -> Check:
    def check(value: object, place: str) -> None:
        if not isinstance(value, list | tuple):
            _fail(place, "a list")
        for index, item in enumerate(value):
            each(item, f"{place}[{index}]")

    return check


def _fields(known: Mapping[str, Check], required: tuple[str, ...] = ()) -> Check:
    def check(value: object, place: str) -> None:
        if not isinstance(value, dict):
            _fail(place, "a dict")
        for key in (*required, *value):
            if key not in known:
                raise InvalidUsageError(f"{place}.{key}: unknown field; there are {', '.join(known)}")
            known[key](value.get(key), f"{place}.{key}")

    return check


def _where(value: object, place: str) -> None:
    if not isinstance(value, dict):
        _fail(place, "conditions by JSON Pointer")
    for pointer, condition in value.items():
        _text(r"^/(?:[^~]|~[01])*\Z", "a JSON Pointer, such as /repo")(pointer, f"{place}.{pointer}")
        _fields(_CONDITION)(condition, f"{place}.{pointer}")
        if not condition.keys() - {"optional"}:
            _fail(f"{place}.{pointer}", "at least one of one_of, glob, path_under, host_in, min and max")


_TEXT = _text("", "text")
_PATTERNS = _list(_text("[/*]", 'server/name, such as "github/issue_read" or "*/issue_read"'))
_PATHS = _list(_text(r"^/.{0,4095}\Z", "an absolute path, such as /work/app/src"))
_NUMBER = _holds(lambda it: isinstance(it, int | float) and not isinstance(it, bool) and math.isfinite(it), "a number")
_COUNT = _holds(lambda it: type(it) is int and 0 <= it < 2**53, "a whole number from 0")
_CONDITION: dict[str, Check] = {
    "one_of": _list(_holds(lambda it: it is None or isinstance(it, str | int | float), "text, a number or a constant")),
    "glob": lambda value, place: (_TEXT if isinstance(value, str) else _list(_TEXT))(value, place),
    "path_under": _PATHS,
    "host_in": _list(_text(r"^(\*\.)?([^\s/\\:@*?#]+|\[[\da-fA-F:.]+\])\Z", "a host with no scheme or port")),
    "min": _NUMBER,
    "max": _NUMBER,
    "optional": _holds(lambda it: isinstance(it, bool), "True or False"),
}
_DELEGATE = _fields({"types": _list(_TEXT), "deny_types": _list(_TEXT), "max_launches": _COUNT, "max_depth": _COUNT})

check_name = _text(r"^.{1,256}\Z", "text of 1 to 256 characters")
check_grant = _fields(
    {
        "access": _word(get_args(Access)),
        "tools": _PATTERNS,
        "deny_tools": _PATTERNS,
        "resources": _PATTERNS,
        "prompts": _PATTERNS,
        "args": _list(_fields({"tools": _PATTERNS, "where": _where}, required=("tools", "where"))),
        "deny_effects": _list(_word(get_args(Effect))),
        "write_paths": _PATHS,
        "deny_write_paths": _PATHS,
        "deny_commands": _list(_text(r"^\s*[^\s-]", 'the leading words of a command, such as "git push"')),
        "ask_above": _word(get_args(Access)),
        "max_calls": _COUNT,
        "delegate": lambda value, place: None if value is False else _DELEGATE(value, place),
    }
)
