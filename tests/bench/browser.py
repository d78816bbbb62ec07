"""Enough of a browser to sign in to the dashboard and time its pages."""

import http.client
import secrets
import time
from dataclasses import dataclass
from urllib.parse import urlencode

from .measure import require_equal
from .processes import HOST

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@dataclass(frozen=True)
class View:
    status: int
    text: str
    seconds: float


class Browser:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection(HOST, port, timeout=600)
        self._headers = {"Sec-Fetch-Site": "same-origin"}

    def join(self, invitation_path: str) -> None:
        """Takes the invitation with a new account, and stays signed in."""
        form = urlencode({"email": f"{secrets.token_hex(8)}@example.com", "password": secrets.token_hex(16)})
        self._connection.request("POST", invitation_path, form, self._headers | FORM)
        response = self._connection.getresponse()
        response.read()
        require_equal(response.status, http.HTTPStatus.SEE_OTHER, "the status of joining")
        self._headers["Cookie"] = response.headers["Set-Cookie"].partition(";")[0]

    def get(self, path: str) -> View:
        return self._view("GET", path, None, self._headers)

    def post(self, path: str, form: dict[str, str]) -> View:
        return self._view("POST", path, urlencode(form), self._headers | FORM)

    def _view(self, method: str, path: str, body: str | None, headers: dict[str, str]) -> View:
        start = time.perf_counter()
        self._connection.request(method, path, body, headers)
        response = self._connection.getresponse()
        content = response.read()
        seconds = time.perf_counter() - start
        return View(response.status, content.decode(), seconds)
