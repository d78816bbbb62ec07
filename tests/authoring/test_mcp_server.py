"""The Model Context Protocol's own reference server, from npm, imports as it runs."""

import json
import os
import socket
import subprocess
from collections.abc import Iterator

import anyio
import jsonschema
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from .support import mockyard, node_modules

# The server has no setting for its address, and would listen on all.
ON_LOOPBACK = """data:text/javascript,import { Server } from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, "127.0.0.1", ...rest); };"""


@pytest.fixture(scope="module")
def script() -> str:
    return str(node_modules() / "@modelcontextprotocol/server-everything/dist/index.js")


@pytest.fixture(scope="module")
def real_tools(script) -> dict[str, dict]:
    """As the official Python client lists them."""

    async def ask() -> list:
        server = StdioServerParameters(command="node", args=[script, "stdio"])
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return (await session.list_tools()).tools

    return {tool.name: tool.model_dump(by_alias=True, exclude_none=True, mode="json") for tool in anyio.run(ask)}


@pytest.fixture(params=["stdio", "http", "saved"])
def source(request, script, real_tools, tmp_path) -> Iterator[list[str]]:
    if request.param == "stdio":
        yield ["--", "node", script, "stdio"]
    elif request.param == "saved":
        (tmp_path / "tools.json").write_text(json.dumps({"tools": list(real_tools.values())}))
        yield ["tools.json"]
    else:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        with subprocess.Popen(
            ["node", "--import", ON_LOOPBACK, script, "streamableHttp"],
            env={"PATH": os.environ["PATH"], "PORT": str(port)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        ) as server:
            try:
                assert any(b"listening" in line for line in server.stderr)
                yield [f"http://127.0.0.1:{port}/mcp"]
            finally:
                server.kill()


def test_its_tools_import_deploy_and_answer(source, real_tools, embedded, tmp_path):
    mockyard(tmp_path, "import", *source)
    assert mockyard(tmp_path, "import", "--check", *source)["drift"] == []

    url = embedded.deploy(tmp_path / "plurai_sim")
    served = {tool["name"]: tool["input_schema"] for tool in embedded.get(f"{url}/")["tools"]}
    assert served.keys() == real_tools.keys()
    for name, tool in real_tools.items():
        real = tool["inputSchema"]
        assert served[name].get("properties", {}).keys() == real.get("properties", {}).keys(), name
        assert {*served[name].get("required", [])} == {*real.get("required", [])}, name

    tools = f"{embedded.create_session(url)['url']}/tools"
    weather = embedded.http.post(f"{tools}/get-structured-content", json={"location": "Chicago"}).json()
    jsonschema.validate(weather["result"], real_tools["get-structured-content"]["outputSchema"])
    refused = embedded.http.post(f"{tools}/get-structured-content", json={"location": "Atlantis"}).json()
    assert refused["error"]["code"] == "invalid_arguments"
