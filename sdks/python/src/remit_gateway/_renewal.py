"""Renews tokens in the background, from one daemon thread that starts with the first of them."""

import os
import threading
import time
import weakref
from collections.abc import Callable

_TICK_SECONDS = 0.1
_IDLE_SECONDS = 30


class _Schedule:
    def __init__(self) -> None:
        self.due: weakref.WeakKeyDictionary[Renewal, float] = weakref.WeakKeyDictionary()
        self.after_fork()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.after_fork)

    def after_fork(self) -> None:
        self._changed = threading.Condition()
        self._started = False

    def set(self, renewal: "Renewal", when: float) -> None:
        with self._changed:
            self.due[renewal] = when
            self._changed.notify()
            if not self._started:
                threading.Thread(target=self._watch, name="remit-renewal", daemon=True).start()
                self._started = True

    def _watch(self) -> None:
        while True:
            with self._changed:
                self._start_those_due()
                # The clock is read again now and then, because a wait does not count the time that a machine sleeps.
                self._changed.wait(min(min(self.due.values(), default=float("inf")) - time.time(), _IDLE_SECONDS))
            time.sleep(_TICK_SECONDS)

    def _start_those_due(self) -> None:
        for renewal in [it for it, when in self.due.items() if when <= time.time()]:
            del self.due[renewal]
            # A gateway that is slow to answer one renewal must not hold up the others.
            threading.Thread(target=renewal.attempt, daemon=True).start()


_schedule = _Schedule()


class Renewal:
    """Tries to renew each time that half of what is left of a token's life has passed. It dies with its agent."""

    def __init__(self, renew: Callable[[], bool]) -> None:
        """`renew` is a method of the agent, and returns whether there is any point in going on."""
        self._renew = weakref.WeakMethod(renew)
        self._expires = 0.0

    def restart(self, lifetime: float) -> None:
        # A token's times are whole seconds, so it may have one less than it says.
        self._expires = time.time() + lifetime - 1
        self._plan()

    def attempt(self) -> None:
        renew = self._renew()
        if renew and renew():
            self._plan()

    def _plan(self) -> None:
        left = self._expires - time.time()
        if left > -1:
            _schedule.set(self, time.time() + max(left / 2, 0.25))
