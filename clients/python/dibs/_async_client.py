"""The client for asyncio. It has the one for threads do the work, so a busy event loop delays no renewal."""

import asyncio
import functools
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar, Unpack

from ._client import Client
from ._errors import Done
from ._lease import Lease
from ._options import ClaimOptions, JobOptions, LockOptions, Names, job_terms, terms
from ._state import Hold, Json
from ._transport import Abort, Token

P = ParamSpec("P")
T = TypeVar("T")


def _spawn(call: Callable[[], T]) -> Future[T]:
    # Waiters would fill a shared pool, and then keep the holder from releasing.
    pool = ThreadPoolExecutor(1, "dibs")
    future = pool.submit(call)
    pool.shutdown(wait=False)
    return future


async def _in_thread(call: Callable[[Abort], T], undo: Callable[[T], object] = lambda _: None) -> T:
    """Awaits a call. If the task is cancelled, it aborts the call, and undoes a result that came anyway."""
    abort = Abort()
    future = _spawn(lambda: call(abort))
    outcome = asyncio.wrap_future(future)
    try:
        await asyncio.wait([outcome])
    except asyncio.CancelledError:
        abort.request()
        outcome.add_done_callback(lambda _: outcome.exception())  # nobody else reads it
        _spawn(lambda: undo(future.result()))
        raise
    return outcome.result()


def _awaitable(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _in_thread(lambda _: method(self._client, *args, **kwargs))

    return call


class AsyncClient:
    """Is Client for asyncio. Work whose lease is lost is cancelled, and its block raises Lost."""

    def __init__(self, url: str, token: Token = None, *, timeout: float = 10) -> None:
        self._client = Client(url, token, timeout=timeout)

    @asynccontextmanager
    async def lock(
        self, name: Names, wait: float = 60, ttl: float = 30, **options: Unpack[LockOptions]
    ) -> AsyncIterator[Lease]:
        """Is Client.lock, for an `async with` block."""
        async with _holding(
            await self._acquire(terms(name, ttl, options, LockOptions.__optional_keys__), wait)
        ) as lease:
            yield lease

    async def once(
        self,
        name: str,
        work: Callable[[Lease], Awaitable[object]],
        wait: float = math.inf,
        ttl: float = 30,
        **options: Unpack[JobOptions],
    ) -> bool:
        """Is Client.once, for an async function."""
        try:
            lease = await self._acquire(job_terms(name, ttl, options), wait)
        except Done:
            return False
        async with _holding(lease):
            await work(lease)
        return True

    async def claim(
        self, name: str, owner: str | int, wait: float = 0, ttl: float = 60, **options: Unpack[ClaimOptions]
    ) -> Hold:
        """Is Client.claim."""
        body = terms(name, ttl, options, ClaimOptions.__optional_keys__)
        return await _in_thread(lambda abort: self._client._claim(owner, body, wait, abort))

    renew = _awaitable(Client.renew)
    check = _awaitable(Client.check)
    release = _awaitable(Client.release)
    cancel = _awaitable(Client.cancel)
    get = _awaitable(Client.get)

    async def _acquire(self, body: Json, wait: float) -> Lease:
        return await _in_thread(
            lambda abort: self._client._acquire(body, wait, abort), undo=lambda lease: lease._end(failed=True)
        )


@asynccontextmanager
async def _holding(lease: Lease) -> AsyncIterator[Lease]:
    try:
        async with _cancelled_on_loss(lease):
            yield lease
    except BaseException:
        await _in_thread(lambda _: lease._end(failed=True))
        raise
    await _in_thread(lambda _: lease._end(failed=False))


@asynccontextmanager
async def _cancelled_on_loss(lease: Lease) -> AsyncIterator[None]:
    """Is a timeout that falls when the lease is lost, since a timeout tells its own cancellation from others."""
    loop = asyncio.get_running_loop()
    told = asyncio.Event()

    def tell() -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(told.set)

    async def watch() -> None:
        while lease.left > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(lease.left):
                    await told.wait()
        scope.reschedule(loop.time())

    lease._on_loss = tell
    scope = asyncio.timeout(None)
    try:
        async with scope:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if scope.expired():
            lease.check()
        raise
