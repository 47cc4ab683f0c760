"""A lease, and the thread that renews and releases it."""

import logging
import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress

from ._errors import Error, Lost, Unavailable
from ._service import Answer, Service, now, reference
from ._state import Hold

log = logging.getLogger("dibs")

# Of the time for which an answer may be trusted, a third passes before the next renewal, and
# the last fifth is left for the work to stop in.
_RENEW_AFTER = 1 / 3
_STOP_AFTER = 4 / 5
_SHORTEST_PAUSE = 0.02
# Timers stand still while the host sleeps, so the clock is read this often.
_LONGEST_PAUSE = 1.0
# A renewal that hangs must not use up the time of the next, but one that is merely slow gets this long.
_SHORTEST_PATIENCE = 2.0


class Lease:
    """This process's hold on a lock, or on several. A thread of its own renews it."""

    name: str
    """The lock's name, or the first of several."""
    fence: int
    """The number by which storage can refuse an earlier holder of that lock."""
    slots: tuple[int, ...]
    """Which of a limit's places it has, numbered from 0."""
    key: str | None
    """The key or period of a job that runs once."""
    holds: tuple[Hold, ...]
    """The hold on each name, as it was granted."""

    def __init__(self, service: Service, grant: Answer) -> None:
        self.holds = tuple(map(Hold.from_json, grant.json.get("holds", [grant.json])))
        self.name = grant.json["name"]
        self.fence = grant.json["fence"]
        self.slots = self.holds[0].slots
        self.key = grant.json.get("key")
        self._service = service
        self._reference = reference(grant.json)
        self._process = os.getpid()
        self._loss: Lost | None = None
        self._lost = threading.Event()
        self._on_loss: Callable[[], object] = lambda: None
        self._work_ended = threading.Event()
        self._exit_status: int | None = None
        self._released: Future[None] = Future()
        self._confirm(grant)

    def __repr__(self) -> str:
        return f"Lease(name={self.name!r}, fence={self.fence})"

    @property
    def left(self) -> float:
        """For how many seconds the work may go on if no further renewal gets through."""
        return 0.0 if self._find_loss() else max(self._stop_at - now(), 0.0)

    def check(self) -> None:
        """Raises Lost if the work has to stop. It makes no request, so call it before every step."""
        loss = self._find_loss()
        if loss:
            raise loss

    def sleep(self, seconds: float) -> None:
        """Is time.sleep, but raises Lost as soon as the work has to stop."""
        end = now() + seconds
        while self.left > 0 and now() < end:
            self._lost.wait(min(end - now(), self.left, _LONGEST_PAUSE))
        self.check()

    def _find_loss(self) -> Lost | None:
        if not self._loss and now() >= self._stop_at:
            self._lose(Lost(f"lost: the lease on {self.name!r} was not renewed in time"))
        return self._loss

    def _lose(self, loss: Lost) -> None:
        self._loss = self._loss or loss
        self._lost.set()
        self._on_loss()

    def _confirm(self, answer: Answer) -> None:
        self._trust: float = answer.json["trust_ms"] / 1000
        self._renew_at = answer.sent + self._trust * _RENEW_AFTER
        self._stop_at = answer.sent + self._trust * _STOP_AFTER
        self._expiry = now() + answer.json["ttl_ms"] / 1000

    def _renew(self) -> Answer:
        patience = min(max(self._trust / 5, _SHORTEST_PATIENCE), self._service.timeout)
        return self._service.send("renew", self._reference, "trust_ms", patience)

    def _begin(self) -> None:
        """Makes the lease fit to work under, or else gives it back."""
        try:
            # When a wait was sent says little about when it was granted.
            if now() >= self._renew_at:
                self._confirm(self._service.persist(self._renew, self._expiry))
            self.check()
            threading.Thread(target=self._keep, name=f"dibs {self.name}", daemon=True).start()
        except BaseException:
            with suppress(Error):
                self._service.send("release", self._reference, "")
            raise

    def _keep(self) -> None:
        # It goes on after the work was told to stop, so that work that is slow to do so stays covered.
        while not self._work_ended.wait(min(max(self._renew_at - now(), _SHORTEST_PAUSE), _LONGEST_PAUSE)):
            if now() < self._renew_at:
                continue
            try:
                answer = self._renew()
            except Lost as loss:
                self._renew_at = math.inf
                self._lose(loss)
            except Exception as error:  # also that of a function that gives the token
                log.warning("the lease on %r was not renewed: %s", self.name, error)
                self._renew_at = now() + min(self._trust / 10, _LONGEST_PAUSE)
            else:
                self._find_loss()
                self._confirm(answer)
        try:
            self._release()
            self._released.set_result(None)
        except Exception as error:
            self._released.set_exception(error)

    def _release(self) -> None:
        attempts = 0

        def attempt() -> None:
            nonlocal attempts
            attempts += 1
            self._service.send("release", {**self._reference, "exit_status": self._exit_status}, "")

        try:
            self._service.persist(attempt, self._expiry)
        except Lost as loss:
            if attempts == 1 or loss.taken_by:
                raise
            # Unless it has run out meanwhile, an earlier attempt freed it, and only the answer was lost.
            if now() >= self._stop_at:
                raise Unavailable("the lease may have run out before its release arrived") from None

    def _end(self, failed: bool) -> None:
        """Releases the lease. Unless the work has failed with an error of its own, it raises a loss."""
        if self._process != os.getpid():
            return  # a forked child leaves the block, and the lease is still its parent's
        loss = self._find_loss()
        if self.key is not None:
            self._exit_status = 1 if failed or loss else 0
        self._work_ended.set()
        # The thread goes on trying after this. Only the record of a job's success is worth a longer wait.
        succeeded = self._exit_status == 0
        patience = _LONGEST_PAUSE if loss else max(self._expiry - now(), 0) * succeeded + self._service.timeout
        wait([self._released], patience)
        trouble = self._released.exception() if self._released.done() else Unavailable("the service gives no answer")
        if isinstance(trouble, Lost):
            loss = loss or trouble
        elif trouble and succeeded:
            raise Unavailable(f"{self.name!r} has run, but that was not recorded, so it may run again: {trouble}")
        elif trouble:
            log.warning("the lease on %r is not released yet, and may have to lapse: %s", self.name, trouble)
        if loss and not failed:
            raise loss
