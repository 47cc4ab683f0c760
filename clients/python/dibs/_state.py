"""What the service says about a lock."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class Waiter:
    """A place in a lock's queue."""

    owner: str
    owner_name: str | None
    note: str
    since: datetime
    priority: int

    @classmethod
    def from_json(cls, json: Json) -> Self:
        since = datetime.fromisoformat(json["since"])
        return cls(json["owner"], json.get("owner_name"), json["note"], since, json.get("priority", 0))


@dataclass(frozen=True)
class Hold:
    """One holder of a lock. What is not known, as of a lock that another program wrote, is None."""

    name: str
    kind: str
    """Either "claim", "lease" or "foreign"."""
    owner: str | None
    owner_name: str | None
    note: str | None
    fence: int | None
    """Above that of every earlier hold of the lock."""
    since: datetime | None
    left: float | None
    """The seconds until it expires, when it was read."""
    slots: tuple[int, ...]
    waiters: tuple[Waiter, ...]
    """The front of the queue, after a renewal or a check."""

    @classmethod
    def from_json(cls, json: Json) -> Self:
        return cls(
            name=json["name"],
            kind=json["kind"],
            owner=json["owner"],
            owner_name=json.get("owner_name"),
            note=json["note"],
            fence=json["fence"],
            since=json["since"] and datetime.fromisoformat(json["since"]),
            left=json["ttl_ms"] and json["ttl_ms"] / 1000,
            slots=tuple(json.get("slots", ())),
            waiters=tuple(map(Waiter.from_json, json.get("waiters", ()))),
        )


@dataclass(frozen=True)
class Lock:
    """A name at one moment. A free lock has no holders."""

    name: str
    holders: tuple[Hold, ...]
    """Up to 1,000 of the `held`."""
    waiters: tuple[Waiter, ...]
    """The first 100 of the `waiting`."""
    held: int
    waiting: int

    @classmethod
    def from_json(cls, json: Json) -> Self:
        holders = tuple(map(Hold.from_json, json["holders"]))
        waiters = tuple(map(Waiter.from_json, json["waiters"]))
        return cls(json["name"], holders, waiters, json["held"], json["waiting"])
