"""Locks for threads and asyncio, through the dibs service.

>>> with dibs.Client(url, token).lock("import") as lease:
...     run_import(lease.fence)
"""

from ._async_client import AsyncClient
from ._client import Client
from ._errors import Busy, Denied, Error, Invalid, Lost, Unavailable
from ._lease import Lease
from ._options import ClaimOptions, JobOptions, LockOptions
from ._state import Hold, Lock, Waiter

__all__ = [
    "AsyncClient",
    "Busy",
    "ClaimOptions",
    "Client",
    "Denied",
    "Error",
    "Hold",
    "Invalid",
    "JobOptions",
    "Lease",
    "Lock",
    "LockOptions",
    "Lost",
    "Unavailable",
    "Waiter",
]
