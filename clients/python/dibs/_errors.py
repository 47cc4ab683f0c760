"""The ways in which a call can fail."""

from ._state import Hold, Json


class Error(Exception):
    """The base of this package's errors. `problem` is the service's whole answer, if it gave one."""

    def __init__(self, detail: str, problem: Json | None = None) -> None:
        super().__init__(detail)
        self.problem = problem or {}


class Busy(Error):
    """Others hold or await the lock, so the work did not start."""

    @property
    def holders(self) -> tuple[Hold, ...]:
        """Who is in the way."""
        return tuple(map(Hold.from_json, self.problem.get("holders", ())))

    @property
    def cause(self) -> str | None:
        """Either "superseded", "cancelled" or "queue-full", if that is what ended the wait."""
        return self.problem.get("cause")


class Lost(Error):
    """The hold is not the caller's, or cannot be trusted to be."""

    @property
    def taken_by(self) -> str | None:
        """Who broke the hold or took it over, if anyone did."""
        return self.problem.get("taken_by")

    @property
    def reason(self) -> str | None:
        """The reason that they gave."""
        return self.problem.get("reason")


class Unavailable(Error):
    """The service or Redis gave no answer to rely on."""


class Invalid(Error, ValueError):
    """The request cannot be right, and nothing was written."""


class Denied(Error):
    """The token is wrong or has expired, or does not allow this."""


class Done(Error):
    """The job has succeeded for this key already."""


class Waiting(Error):
    """The request is still in the queue, and is to be sent again."""


class Abandoned(Error):
    """The caller wants no answer any more."""


BY_CODE: dict[str, type[Error]] = {
    "busy": Busy,
    "lost": Lost,
    "invalid": Invalid,
    "unauthorized": Denied,
    "forbidden": Denied,
    "done": Done,
    "waiting": Waiting,
}
