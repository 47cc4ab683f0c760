"""One request and its answer, over HTTP, HTTPS or a Unix socket."""

import json
import os
import re
import selectors
import socket
import ssl
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, urlsplit

from ._errors import BY_CODE, Abandoned, Invalid, Unavailable
from ._state import Json

Token = str | Callable[[], str] | None

_URL = re.compile(r"unix:.+|https?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/[\w./~%-]*)?", re.IGNORECASE | re.ASCII)
_MOST_IDLE = 8


class Abort:
    """Lets another thread end a call, also in the middle of a request."""

    def __init__(self) -> None:
        self._requested = threading.Event()
        self._guard = threading.Lock()
        self._socket: socket.socket | None = None

    def request(self) -> None:
        with self._guard, suppress(OSError):
            self._requested.set()
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def sleep(self, seconds: float) -> None:
        if self._requested.wait(seconds):
            raise Abandoned("the call was cancelled")

    @contextmanager
    def covering(self, connected: socket.socket) -> Iterator[None]:
        self._socket = connected
        try:
            self.sleep(0)
            yield
        finally:
            with self._guard:
                self._socket = None


class _UnixConnection(HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


class Transport:
    """Keeps a few connections open. Threads may share it, and so may a forked process."""

    def __init__(self, url: str, token: Token) -> None:
        if not isinstance(url, str) or not _URL.fullmatch(url):
            problem = "must be like http://127.0.0.1:7380 or unix:/run/dibs/dibs.sock, with no password or query"
            raise Invalid(f"invalid url: {problem}", {"field": "url"})
        self._url = url
        self._parts = urlsplit(url)
        self._tls = ssl.create_default_context() if self._parts.scheme == "https" else None
        self._token = token
        self._idle: list[HTTPConnection] = []
        self._process = os.getpid()
        weakref.finalize(self, _close_all, self._idle)

    def send(self, route: str, body: Json | None, expect: str, timeout: float, abort: Abort) -> Json:
        """Posts the body, or without one gets the route.

        `expect` is a field that the service's answer has, and a proxy's would not.
        """
        headers = self._headers()
        payload = None if body is None else _encode(body)
        try:
            status, text = self._exchange(route, payload, headers, timeout, abort)
        except (OSError, HTTPException) as error:
            raise Unavailable(f"no answer from {self._url}: {error}") from error
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and status == 200 and (not expect or expect in answer):
            return answer
        if isinstance(answer, dict) and isinstance(answer.get("code"), str) and "detail" in answer:
            raise BY_CODE.get(answer["code"], Unavailable)(answer["detail"], answer)
        raise Unavailable(f"{self._url} answered {status}, and not as dibs does")

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        token = ((self._token() if callable(self._token) else self._token) or "").strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise Invalid("invalid token: must be one word of ASCII", {"field": "token"})
        if token:
            headers["Authorization"] = f"Bearer {token}"
        else:
            headers["Dibs-Owner"] = quote(f"python:{socket.gethostname()}:{os.getpid()}")
        return headers

    def _exchange(
        self, route: str, payload: bytes | None, headers: dict[str, str], timeout: float, abort: Abort
    ) -> tuple[int, bytes]:
        base = "" if self._parts.scheme == "unix" else self._parts.path.rstrip("/")
        connection = self._take_idle() or self._new_connection()
        try:
            if connection.sock is None:
                connection.timeout = timeout
                connection.connect()
            connection.sock.settimeout(timeout)
            with abort.covering(connection.sock):
                connection.request("GET" if payload is None else "POST", f"{base}/v1/{route}", payload, headers)
                response = connection.getresponse()
                text = response.read()
        except BaseException:
            connection.close()
            raise
        if connection.sock and len(self._idle) < _MOST_IDLE:
            self._idle.append(connection)
        else:
            connection.close()
        return response.status, text

    def _take_idle(self) -> HTTPConnection | None:
        # A forked child must not read answers that are meant for its parent.
        if self._process != os.getpid():
            _close_all(self._idle)
            self._process = os.getpid()
        with suppress(IndexError), selectors.DefaultSelector() as selector:
            connection = self._idle.pop()
            selector.register(connection.sock, selectors.EVENT_READ)
            if not selector.select(0):
                return connection
            # The service has closed it, and the others have been idle for longer.
            connection.close()
            _close_all(self._idle)
        return None

    def _new_connection(self) -> HTTPConnection:
        if self._parts.scheme == "unix":
            return _UnixConnection(self._url[len("unix:") :].removeprefix("//"))
        if self._tls:
            return HTTPSConnection(self._parts.netloc, context=self._tls)
        return HTTPConnection(self._parts.netloc)


def _close_all(idle: list[HTTPConnection]) -> None:
    with suppress(IndexError):  # other threads take from the list too
        while True:
            idle.pop().close()


def _encode(body: Json) -> bytes:
    for field, value in body.items():
        try:
            json.dumps(value)
        except TypeError:
            raise Invalid(f"invalid {field}: must be text or a number, got {value!r}", {"field": field}) from None
    return json.dumps(body).encode()
