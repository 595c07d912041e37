"""Lets each method be written once, for both sync and async callers.

A flow is a generator. It yields each step that has to wait, and is sent that step's result or thrown its error.
"""

import functools
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Step(NamedTuple):
    """The same work in its two forms."""

    blocking: Callable[[], object]
    awaitable: Callable[[], Awaitable[object]]


Flow = Generator[Step, Any, _Result]


def blocking(make_flow: Callable[_Arguments, Flow[_Result]]) -> Callable[_Arguments, _Result]:
    @functools.wraps(make_flow)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        flow = make_flow(*args, **kwargs)
        try:
            step = next(flow)
            while True:
                try:
                    result = step.blocking()
                except BaseException as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(result)
        except StopIteration as end:
            return cast(_Result, end.value)

    return run


def awaitable(
    make_flow: Callable[_Arguments, Flow[_Result]],
) -> Callable[_Arguments, Coroutine[object, object, _Result]]:
    @functools.wraps(make_flow)
    async def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        flow = make_flow(*args, **kwargs)
        try:
            step = next(flow)
            while True:
                try:
                    result = await step.awaitable()
                except BaseException as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(result)
        except StopIteration as end:
            return cast(_Result, end.value)

    return run
