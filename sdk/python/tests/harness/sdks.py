"""What the protocol suite needs of each SDK: how its harness starts, and a few of its own words.

The harness `evaluating` evaluates each message, and has the tool `ping`. `returning` returns the JSON that it is sent.
"""

import shutil

import pytest
from projects import evaluating
from real_runner import binary
from stand_in_runner import SDK


class Python:
    name = "python"
    file = "simulate.py"
    entry = "invoke_agent"
    own_file = "server.py"
    evaluating = evaluating("""
        import asyncio, json, os, socket, sys, time
        from concurrent.futures import ThreadPoolExecutor
        ping = plurai.tool("ping")
        async def _ping(n): ...
        aping = plurai.mock_wrap(_ping, name="ping")
        async def _gathered(): return await asyncio.gather(*map(aping, range(8)))
        def _connect(port):
            try: socket.create_connection(("127.0.0.1", port))
            except Exception: return "blocked"
    """)
    store = """
        stores = {}
        async def reset(slot, state): stores[slot] = {"user": state["user"]["u_1"]}
        def read_state(slot): return stores[slot]
        def invoke_agent(payload, config):
            stores[3]["user"]["plan"] = "pro"
            return "done"
    """
    returning = """
        import json
        def invoke_agent(payload, config):
            return {"output": payload} if payload["message"] == "echo" else json.loads(payload["message"])
    """
    context = "plurai.get_simulation_context()"
    token = "plurai.get_session().token"
    noise = """(print('{"type": "problem"}', '\\ud800'), os.write(1, b'\\xff\\n'), sys.stdout.close(), 'quiet')[-1]"""
    failures = (("1 / 0", "ZeroDivisionError: division by zero"), ("sys.exit(4)", "SystemExit: 4"))
    fan_outs = ("list(ThreadPoolExecutor(8).map(ping, range(8)))", "asyncio.run(_gathered())")
    ping = "ping(n=1)"
    ping_and_hang = "(ping(n=1), time.sleep(600))"
    trail = "(ping(n=2).clear(), plurai.tool_trail())[1]"
    connect_twice = "[_connect({0}), _connect({0})]"

    def start(self, start, root, simulate, tools, **load):
        return start(simulate, tools, **load)


class Node:
    name = "node"
    file = "simulate.mjs"
    entry = "invokeAgent"
    own_file = "server.js"
    evaluating = """
        import { once } from "node:events";
        import { writeSync } from "node:fs";
        import net from "node:net";
        import * as mockyard from "mockyard";
        const ping = mockyard.tool("ping");
        const syncPing = mockyard.mockWrap((n) => n, "ping");
        const connect = (port) => once(net.connect(port, "127.0.0.1"), "connect").catch(() => "blocked");
        export const invokeAgent = async (payload, config) => ({ output: await eval(payload.message) });
    """
    store = """
        const stores = {};
        export const reset = async (slot, state) => (stores[slot] = { user: state.user.u_1 });
        export const readState = (slot) => stores[slot];
        export const invokeAgent = () => ((stores[3].user.plan = "pro"), "done");
    """
    returning = """
        export const invokeAgent = (payload) =>
          payload.message === "echo" ? { output: payload } : JSON.parse(payload.message);
    """
    context = "mockyard.getSimulationContext()"
    token = "mockyard.getSession().token"
    noise = """console.log('{"type": "problem"}', '\\ud800'), writeSync(1, Buffer.of(255, 10)), 'quiet'"""
    failures = (
        ("1n / 0n", "RangeError: Division by zero"),
        ("process.exit(4)", "ProcessExit: 4"),
        ("new Promise(() => setTimeout(() => 1n / 0n))", "RangeError: Division by zero"),
        ("new Promise(() => Promise.reject(new Error('unhandled')))", "Error: unhandled"),
    )
    fan_outs = ("Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map((n) => ping({ n })))",)
    ping = "ping({ n: 1 })"
    ping_and_hang = "syncPing(1), new Promise(() => setInterval(() => {}, 10))"
    trail = "ping({ n: 2 }).then((result) => (delete result.n, mockyard.toolTrail()))"
    connect_twice = "Promise.all([connect({0}), connect({0})])"

    def start(self, start, root, simulate, tools, **load):
        main = SDK.parent / "node/dist/harness/main.js"
        if not main.exists():
            pytest.fail("the Node SDK is not built: run `npm run build --workspace sdk/node`")
        (root / self.file).write_text(simulate)
        node = {"harness": str(root / self.file), "compiler": [str(binary()), "compile-js"]}
        return start(None, tools, command=(shutil.which("node"), main), **node, **load)


SDKS = (Python(), Node())
