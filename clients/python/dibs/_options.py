"""The keyword arguments of the calls that take a lock, and how they are sent."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import TypedDict

from ._errors import Invalid
from ._state import Json

Names = str | list[str] | tuple[str, ...]

# The service takes this for a wait without end.
_CENTURY = 100 * 365 * 86400


class _QueueOptions(TypedDict, total=False):
    note: str
    """For others to see."""
    priority: int
    """Goes ahead of waiters with a lower one. The default is 0."""
    supersede: bool
    """Replaces the earlier waiters that said so too."""
    max_queue: int
    """Raises Busy at once if this many wait already."""


class ClaimOptions(_QueueOptions, total=False):
    """What a claim takes besides its wait and TTL."""

    tab: str
    """Tells apart the places where the owner works."""


class LockOptions(_QueueOptions, total=False):
    """What a lease takes besides its wait and TTL."""

    owner: str | int
    """Who holds it, for others to see."""
    any: bool
    """Takes the first of the names that is free, and not all of them."""
    shared: bool
    """Holds it together with any other shared leases."""
    limit: int
    """Holds it as one of at most this many."""
    take: int
    """How many of the limit it takes."""


class JobOptions(_QueueOptions, total=False):
    """What a job that runs once takes. It needs either `key` or `every`."""

    owner: str | int
    """Who runs it, for others to see."""
    key: str
    """Runs it once for this text, such as a version."""
    every: str | float
    """Runs it once in each period: "5m", "1d", "1w", "1mo", or a number of seconds."""
    tz: str
    """The time zone of the periods, such as "Europe/Berlin". The default is this host's."""
    remember: float
    """For how many seconds a success counts. The default is 30 days, or two periods."""


def milliseconds(field: str, seconds: float) -> int:
    """Converts a time, whose exact range is the service's to judge."""
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        raise Invalid(f"invalid {field}: must be a number of seconds, 0 or more, got {seconds!r}", {"field": field})
    return round(min(seconds, _CENTURY) * 1000)


def target(names: Names) -> Json:
    return {"names": list(names)} if isinstance(names, list | tuple) else {"name": names}


def terms(names: Names, ttl: float, options: Mapping[str, object], known: frozenset[str]) -> Json:
    """Gives the body of a request, and refuses an option that the call does not have."""
    unknown = options.keys() - known
    if unknown:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return {**target(names), **options, "ttl_ms": milliseconds("ttl", ttl)}


def job_terms(name: str, ttl: float, options: JobOptions) -> Json:
    body = terms(name, ttl, options, JobOptions.__optional_keys__)
    if (options.get("key") is None) == (options.get("every") is None):
        raise Invalid("invalid key: give either key or every", {"field": "key"})
    remember = body.pop("remember", None)
    if remember is not None:
        body["remember_ms"] = milliseconds("remember", remember)
    if options.get("every") is not None:
        # The period goes by the clock that fired the job, and not by the service's.
        body["at"] = datetime.now().astimezone().isoformat()
        body["every"] = str(options["every"])
        body["tz"] = options.get("tz") or _local_zone()
    return body


def _local_zone() -> str | None:
    """Names this host's zone, which Python does not. Without a name the service goes by the present offset."""
    setting = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    if os.path.isabs(setting):
        return os.path.realpath(setting).partition("/zoneinfo/")[2] or None
    # A setting with a comma spells out its rules, and is no name.
    return setting if "/" in setting and "," not in setting else None
