"""What only Python has. clients/packages_test.go runs these against a service at $DIBS_URL."""

import asyncio
import math
import os
import pickle
import signal
import time
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import dibs
from dibs._options import job_terms

URL = os.environ["DIBS_URL"]
locks = dibs.Client(URL, timeout=30)


def eventually(done):
    deadline = time.monotonic() + 30
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)


class Threads(unittest.TestCase):
    def test_threads_that_share_a_client_take_turns(self):
        def turn(_):
            with locks.lock(self.id()) as lease:
                self.assertEqual([hold.fence for hold in locks.get(self.id()).holders], [lease.fence])
                return lease.fence

        with ThreadPoolExecutor(12) as pool:
            self.assertEqual(len(set(pool.map(turn, range(36)))), 36)

    def test_a_claim_is_its_owners(self):
        hold = locks.claim(self.id(), 7, ttl=300, tab="one", note="checking")
        with self.assertRaises(dibs.Busy) as busy:
            locks.claim(self.id(), 8)
        self.assertEqual([(h.owner, h.note) for h in busy.exception.holders], [("7", "checking")])
        self.assertGreater(locks.renew(self.id(), "7", tab="one", ttl=900).left, 600)
        self.assertEqual(locks.check(self.id(), 7, tab="one", fence=hold.fence).since, hold.since)
        self.assertRaises(dibs.Lost, locks.release, self.id(), 8)
        locks.release(self.id(), 7, tab="one")
        self.assertRaises(dibs.Lost, locks.check, self.id(), 7, tab="one")

    def test_a_cancelled_waiter_is_told_and_the_error_can_cross_processes(self):
        with locks.lock(self.id()), ThreadPoolExecutor(1) as pool:
            waiter = pool.submit(locks.claim, self.id(), "bo", wait=60, priority=3)
            eventually(lambda: [w.priority for w in locks.get(self.id()).waiters] == [3])
            self.assertEqual(locks.cancel(self.id(), "bo", reason="not today"), 1)
            error = pickle.loads(pickle.dumps(waiter.exception()))
        self.assertEqual((type(error), error.cause), (dibs.Busy, "cancelled"))
        self.assertIn("not today", str(error))

    def test_an_interrupt_leaves_the_queue(self):
        def interrupt():
            eventually(lambda: locks.get(self.id()).waiting == 1)
            os.kill(os.getpid(), signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        with locks.lock(self.id()), ThreadPoolExecutor(1) as pool:
            pool.submit(interrupt)
            with self.assertRaises(KeyboardInterrupt), locks.lock(self.id(), wait=math.inf):
                self.fail("the work ran")
            eventually(lambda: locks.get(self.id()).waiting == 0)

    def test_a_forked_child_leaves_its_parents_lease_alone(self):
        with locks.lock(self.id()) as lease:
            with warnings.catch_warnings(action="ignore"):  # of a fork beside threads
                child = os.fork()
            if child:
                self.assertEqual(os.waitpid(child, 0)[1], 0)
                self.assertEqual(locks.get(self.id()).holders[0].fence, lease.fence)
        if not child:
            os._exit(locks.get(self.id()).held - 1)

    def test_bad_input_is_refused_and_takes_nothing(self):
        async def coroutine(_):
            pass

        name = self.id()
        for error, cause, call in [
            (dibs.Invalid, "url", lambda: dibs.Client("redis://127.0.0.1")),
            (dibs.Invalid, "no password", lambda: dibs.Client("http://ada:hunter2@127.0.0.1")),
            (dibs.Invalid, "token", lambda: dibs.Client(URL, "hunter2\nHost: x").get(name)),
            (dibs.Invalid, "timeout", lambda: dibs.Client(URL, timeout=0)),
            (dibs.Invalid, "wait", lambda: locks.lock(name, wait=math.nan).__enter__()),
            (dibs.Invalid, "wait", lambda: locks.lock(name, wait=None).__enter__()),
            (dibs.Invalid, "ttl", lambda: locks.lock(name, ttl=0).__enter__()),
            (dibs.Invalid, "name", lambda: locks.lock(name.encode()).__enter__()),
            (dibs.Invalid, "owner", lambda: locks.claim(name, None)),
            (dibs.Invalid, "key or every", lambda: locks.once(name, print)),
            (dibs.Invalid, "Mars/Olympus", lambda: locks.once(name, print, every="1d", tz="Mars/Olympus")),
            (TypeError, "timeout", lambda: locks.lock(name, timeout=5).__enter__()),
            (TypeError, "AsyncClient", lambda: locks.once(name, coroutine, key="v1")),
            (TypeError, "AsyncClient", lambda: locks.once(name, lambda lease: coroutine(lease), key="v1")),
            (TypeError, "generator", lambda: locks.once(name, lambda lease: (yield), key="v1")),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(error, cause) as raised:
                call()
            self.assertNotIn("hunter2", str(raised.exception))
        self.assertEqual(locks.get(name).held, 0)
        self.assertTrue(locks.once(name, lambda _: None, key="v1"))

    def test_periods_go_by_this_hosts_zone(self):
        for setting, zone in {
            "Europe/Berlin": "Europe/Berlin",
            ":/usr/share/zoneinfo/Asia/Tokyo": "Asia/Tokyo",
            "CET-1CEST,M3.5.0,M10.5.0/3": None,
        }.items():
            with mock.patch.dict(os.environ, TZ=setting):
                self.assertEqual(job_terms("job", 30, {"every": "1d"})["tz"], zone)


class Asyncio(unittest.IsolatedAsyncioTestCase):
    locks = dibs.AsyncClient(URL, timeout=30)

    async def test_many_waiters_do_not_keep_the_holder_from_releasing(self):
        async def turn():
            async with self.locks.lock(self.id(), wait=100) as lease:
                return lease.fence

        self.assertEqual(len(set(await asyncio.gather(*(turn() for _ in range(50))))), 50)

    async def test_cancelling_a_task_ends_its_wait_or_frees_its_lock(self):
        async def work():
            async with self.locks.lock(self.id(), wait=math.inf, ttl=600):
                await asyncio.Event().wait()

        def state():
            lock = locks.get(self.id())
            return lock.held, lock.waiting

        holder = asyncio.create_task(work())
        await asyncio.to_thread(eventually, lambda: state() == (1, 0))
        waiter = asyncio.create_task(work())
        await asyncio.to_thread(eventually, lambda: state() == (1, 1))
        for task, after in (waiter, (1, 0)), (holder, (0, 0)):
            task.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await task
            await asyncio.to_thread(eventually, lambda after=after: state() == after)

    async def test_the_works_own_timeout_is_not_taken_for_a_loss(self):
        with self.assertRaises(TimeoutError):
            async with self.locks.lock(self.id()), asyncio.timeout(0):
                await asyncio.Event().wait()
        self.assertEqual((await self.locks.get(self.id())).held, 0)

    async def test_claims(self):
        hold = await self.locks.claim(self.id(), "ada")
        self.assertEqual((await self.locks.check(self.id(), "ada")).fence, hold.fence)
        await self.locks.release(self.id(), "ada")
        with self.assertRaises(dibs.Lost):
            await self.locks.renew(self.id(), "ada")
