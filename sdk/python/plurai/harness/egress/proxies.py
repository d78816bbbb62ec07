"""The user's HTTP proxies, which the agent may use to reach allowed hosts only."""

import os
import re
from urllib.parse import urlsplit

from .hosts import AllowList, Destination

_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_REQUEST = re.compile(rb"CONNECT (\S+) HTTP/1|[A-Z]+ ([A-Za-z]+://[^\s/?#]+)")
_DEFAULT_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443, "ftp": 21}


def configured() -> AllowList:
    """Read each time, as the agent may load a `.env` file. Only plain HTTP proxies: their requests can be read."""
    urls = (_with_scheme(url) for name in _VARIABLES if (url := os.environ.get(name)))
    proxies = (_destination(url) for url in urls if url.lower().startswith("http://"))
    return AllowList([proxy for proxy in proxies if proxy])


def requested(data: bytes) -> Destination | None:
    """The host that `data` asks a proxy for, if it is the start of a request."""
    request = _REQUEST.match(data)
    if request is None:
        return None
    target = (request[1] or request[2]).decode(errors="replace")
    return _destination(_with_scheme(target)) or Destination(target.rpartition("@")[2], None)


def _with_scheme(url: str) -> str:
    return url if "://" in url else f"http://{url}"


def _destination(url: str) -> Destination | None:
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
    return Destination.of(parts.hostname, port) if parts.hostname else None
