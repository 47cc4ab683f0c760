"""Carries out an order of the cases that all clients share. clients/worker_test.go describes it."""

import asyncio
import json
import math
import sys
import time
from pathlib import Path

import dibs

order = json.loads(sys.argv[-1])
wait = math.inf if order["wait"] < 0 else order["wait"]
terms = {"wait": wait, "ttl": order["ttl"], **order["options"]}


def steps(lease):
    """Is the work. It yields wherever it pauses."""
    if order["counter"]:
        counter = Path(order["counter"])
        count = int(counter.read_text())
        yield
        counter.write_text(str(count + 1))
        return
    print("held", ",".join(hold.name for hold in lease.holds), lease.fence, list(lease.slots), flush=True)
    while not Path("return").exists():
        if Path("throw").exists():
            raise RuntimeError
        began = time.time()
        yield
        Path("step").write_text(str(int(began * 1000)))


def with_threads():
    def work(lease):
        for _ in steps(lease):
            lease.sleep(0.02)

    locks = dibs.Client(order["url"], order["token"], timeout=order["timeout"])
    if order["once"]:
        return locks.once(order["name"], work, **terms)
    while True:
        with locks.lock(order["name"], **terms) as lease:
            work(lease)
        if not again():
            return True


async def with_asyncio():
    async def work(lease):
        for _ in steps(lease):
            await asyncio.sleep(0.02)

    locks = dibs.AsyncClient(order["url"], order["token"], timeout=order["timeout"])
    if order["once"]:
        return await locks.once(order["name"], work, **terms)
    while True:
        async with locks.lock(order["name"], **terms) as lease:
            await work(lease)
        if not again():
            return True


def again():
    if order["counter"]:
        print("added", flush=True)
    return order["counter"] and not Path("return").exists()


try:
    ran = asyncio.run(with_asyncio()) if "--asyncio" in sys.argv else with_threads()
    print("returned" if ran else "skipped")
except RuntimeError:
    print("threw")
except dibs.Error as error:
    print(type(error).__name__.lower(), getattr(error, "cause", None) or getattr(error, "reason", None) or "")
    print(error, file=sys.stderr)
