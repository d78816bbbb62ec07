"""Run by `test_egress.py`: installs the guard, runs some code, and prints what came of it.

Every name resolves to 127.0.0.1 through a stand-in, so no DNS query is ever made.
"""

import _socket
import asyncio
import json
import sys

from plurai.harness.egress import EgressBlockedError, install

resolve, resolved, reports = _socket.getaddrinfo, [], []


def stand_in(host, port, *rest):
    sys.audit("socket.getaddrinfo", host, port, *rest[:3])
    resolved.append(host.decode() if isinstance(host, bytes) else host)
    return resolve("127.0.0.1", port, *rest)


def with_urllib(url):
    import urllib.request

    return urllib.request.urlopen(url, timeout=20).read().decode()


def with_requests(url):
    import requests

    return requests.get(url, timeout=20).text


def with_httpx(url):
    import httpx

    return httpx.get(url, timeout=20).text


def with_async_httpx(url):
    import httpx

    async def get():
        async with httpx.AsyncClient(timeout=20) as client:
            return (await client.get(url)).text

    return asyncio.run(get())


def with_aiohttp(url, run=asyncio.run):
    import aiohttp

    async def get():
        # c-ares would go past the stand-in.
        assert aiohttp.connector.DefaultResolver is aiohttp.ThreadedResolver
        async with aiohttp.ClientSession(trust_env=True) as client, client.get(url) as response:
            return await response.text()

    return run(get())


def with_uvloop(url):
    import uvloop

    # So would libuv.
    assert uvloop.Loop is asyncio.SelectorEventLoop
    return with_aiohttp(url, uvloop.run)


def with_thread(url):
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor().submit(with_urllib, url).result()


def outcome(action, *args):
    """Its result; or the guard's message, if that is among the causes of its error; or `failed`."""
    try:
        return action(*args)
    except AssertionError:
        raise
    except Exception as error:
        cause = error
        while cause and not isinstance(cause, EgressBlockedError):
            cause = cause.__cause__ or cause.__context__
        return cause.strerror if cause else "failed"


if __name__ == "__main__":
    _socket.getaddrinfo = stand_in
    install(json.loads(sys.argv[1]), reports.append)
    result = None
    exec(sys.argv[2])
    print(json.dumps({"result": result, "reports": reports, "resolved": resolved}))
