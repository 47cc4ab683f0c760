"""Calls that outlast a restart of the service, and a lost answer."""

import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from ._errors import Abandoned, Error, Unavailable, Waiting
from ._options import milliseconds
from ._state import Json
from ._transport import Abort, Transport

T = TypeVar("T")

# How long the service may keep a waiting request open. A connection that has died is noticed
# well within the minute for which the place is kept. The first is short, to learn that the
# service is there at all.
_POLL = 20.0
_FIRST_POLL = 1.0
# The pause before a failed request is sent again doubles, from the first to the longest.
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 0.5


def now() -> float:
    """Seconds on a clock that never goes back. Linux's monotonic one would stand still during sleep."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


@dataclass(frozen=True)
class Answer:
    json: Json
    sent: float
    """The times in an answer count from here, since it may have been long on its way."""


class Service:
    def __init__(self, transport: Transport, timeout: float) -> None:
        self._transport = transport
        self.timeout = timeout
        self._has_answered = False

    def send(
        self, route: str, body: Json | None, expect: str, timeout: float | None = None, abort: Abort | None = None
    ) -> Answer:
        """Makes one request."""
        sent = now()
        try:
            json = self._transport.send(route, body, expect, timeout or self.timeout, abort or Abort())
        except Error as error:
            self._has_answered |= not isinstance(error, Unavailable)
            raise
        self._has_answered = True
        return Answer(json, sent)

    def persist(self, attempt: Callable[[], T], until: float, abort: Abort | None = None) -> T:
        """Repeats an attempt that finds the service unavailable: once in any case, and then until that time."""
        abort = abort or Abort()
        if not self._has_answered:
            until = min(until, now() + self.timeout)  # the URL may be wrong
        pause = _FIRST_PAUSE
        while True:
            try:
                return attempt()
            except Unavailable:
                if pause > _FIRST_PAUSE and now() >= until:
                    raise
            abort.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def ask(self, route: str, terms: Json, wait: float, abort: Abort) -> Answer:
        """Asks for a lock. Every request has the same id, and so the same place in the queue and the same grant."""
        end = now() + milliseconds("wait", wait) / 1000
        request = {**terms, "request_id": secrets.token_urlsafe(24)}

        def attempt() -> Answer:
            left = max(end - now(), 0)
            poll = _POLL if self._has_answered else _FIRST_POLL
            body = {**request, "wait_ms": milliseconds("wait", left), "poll_ms": milliseconds("poll", poll)}
            return self.send(route, body, "fence", min(left, poll) + self.timeout, abort)

        try:
            while True:
                with suppress(Waiting):
                    return self.persist(attempt, end, abort)
        except BaseException as error:
            interrupted = isinstance(error, Abandoned) or not isinstance(error, Error)
            if interrupted and route == "acquire":
                self._withdraw(request)
            raise

    def _withdraw(self, request: Json) -> None:
        """Frees a lease that was granted just as its caller gave up, and would otherwise last its TTL."""
        with suppress(Error):
            grant = self.send("acquire", request, "lease", _FIRST_POLL).json
            self.send("release", reference(grant), "", _FIRST_POLL)


def reference(grant: Json) -> Json:
    """Gives the fields by which later requests name a lease."""
    names = [hold["name"] for hold in grant.get("holds", [grant])]
    return {"names": names, "owner": grant["owner"], "lease": grant["lease"]}
