"""The client for threads."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import isasyncgen, iscoroutine, isgenerator
from typing import Unpack
from urllib.parse import urlencode

from ._errors import Done, Invalid
from ._lease import Lease
from ._options import ClaimOptions, JobOptions, LockOptions, Names, job_terms, milliseconds, terms
from ._service import Service
from ._state import Hold, Json, Lock
from ._transport import Abort, Token, Transport


class Client:
    """Takes locks through the dibs service. Times are in seconds. Threads may share one client.

    Any call may raise Invalid, Denied or Unavailable.
    """

    def __init__(self, url: str, token: Token = None, *, timeout: float = 10) -> None:
        """Makes no request.

        `url` is like "https://locks.shop.example" or "unix:/run/dibs/dibs.sock". `token` may be a
        function, which is called for each request; a socket needs none. `timeout` is the limit on
        one request, beyond any wait.
        """
        if milliseconds("timeout", timeout) == 0 or timeout == math.inf:
            raise Invalid(f"invalid timeout: must be above 0 and finite, got {timeout}", {"field": "timeout"})
        self._service = Service(Transport(url, token), timeout)

    @contextmanager
    def lock(self, name: Names, wait: float = 60, ttl: float = 30, **options: Unpack[LockOptions]) -> Iterator[Lease]:
        """Holds the lock, or a list of them, for a `with` block.

        It queues for up to `wait`, which may be math.inf, and then raises Busy. `ttl` is how long
        the lock outlasts a process that has died. The block raises Lost at its end if the lease
        was lost meanwhile; Lease.check tells of that sooner.
        """
        with _holding(self._acquire(terms(name, ttl, options, LockOptions.__optional_keys__), wait, Abort())) as lease:
            yield lease

    def once(
        self,
        name: str,
        work: Callable[[Lease], object],
        wait: float = math.inf,
        ttl: float = 30,
        **options: Unpack[JobOptions],
    ) -> bool:
        """Runs the work under the lock unless it has succeeded for this key or period, and says whether it ran.

        A caller who finds it running waits, and runs it only if that run raises or dies.
        """
        if not callable(work):
            raise TypeError(f"work must be a function, got {work!r}")
        try:
            lease = self._acquire(job_terms(name, ttl, options), wait, Abort())
        except Done:
            return False
        with _holding(lease):
            result = work(lease)
            if iscoroutine(result):  # nothing has run, so it must not count as done
                result.close()
                raise TypeError("work is an async function: use AsyncClient")
            if isgenerator(result) or isasyncgen(result):
                raise TypeError("work is a generator, and so has not run")
        return True

    def claim(
        self, name: str, owner: str | int, wait: float = 0, ttl: float = 60, **options: Unpack[ClaimOptions]
    ) -> Hold:
        """Takes a record for a person, or raises Busy. If it is theirs already, the expiry only moves later."""
        return self._claim(owner, terms(name, ttl, options, ClaimOptions.__optional_keys__), wait, Abort())

    def renew(
        self, name: str, owner: str | int, *, fence: int | None = None, tab: str = "", ttl: float | None = None
    ) -> Hold:
        """Moves a claim's expiry later, or raises Lost. It never takes a lock."""
        ttl_ms = None if ttl is None else milliseconds("ttl", ttl)
        body = {**_claim_of(name, owner, fence, tab), "ttl_ms": ttl_ms}
        return Hold.from_json(self._service.send("renew", body, "kind").json)

    def check(self, name: str, owner: str | int, *, fence: int | None = None, tab: str = "") -> Hold:
        """Gives the owner's claim, or raises Lost. It renews nothing."""
        return Hold.from_json(self._service.send("check", _claim_of(name, owner, fence, tab), "kind").json)

    def release(self, name: str, owner: str | int, *, fence: int | None = None, tab: str = "") -> None:
        """Frees the owner's claim, or raises Lost. Without a fence it succeeds on a free name too."""
        self._service.send("release", _claim_of(name, owner, fence, tab), "")

    def cancel(self, name: str, owner: str | int, *, reason: str = "") -> int:
        """Takes the owner out of the lock's queue, and says how many places that was."""
        body = {"name": name, "owner": _known(owner), "reason": reason}
        return int(self._service.send("cancel", body, "cancelled").json["cancelled"])

    def get(self, name: str) -> Lock:
        """Reads a lock's holders and its queue."""
        return Lock.from_json(self._service.send("locks?" + urlencode({"name": name}), None, "locks").json["locks"][0])

    def _acquire(self, body: Json, wait: float, abort: Abort) -> Lease:
        lease = Lease(self._service, self._service.ask("acquire", body, wait, abort))
        lease._begin()
        return lease

    def _claim(self, owner: str | int, body: Json, wait: float, abort: Abort) -> Hold:
        return Hold.from_json(self._service.ask("claim", {**body, "owner": _known(owner)}, wait, abort).json)


@contextmanager
def _holding(lease: Lease) -> Iterator[Lease]:
    try:
        yield lease
    except BaseException:
        lease._end(failed=True)
        raise
    lease._end(failed=False)


def _known(owner: str | int | None) -> str | int:
    """Refuses None, the id of a user who is not signed in: the service would act as the token's owner."""
    if owner is None:
        raise Invalid("invalid owner: must not be None", {"field": "owner"})
    return owner


def _claim_of(name: str, owner: str | int, fence: int | None, tab: str) -> Json:
    return {"name": name, "owner": _known(owner), "fence": fence, "tab": tab}
