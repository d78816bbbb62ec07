"""The hardware and the versions behind a report."""

import json
import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from . import redis, report
from .processes import Command, output
from .settings import Settings


def describe(settings: Settings) -> None:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    postgres = output(["psql", settings.database_url, "-XAtc", "SHOW server_version"]).split()[0]

    def npm(package: str) -> str:
        return str(json.loads((settings.node_modules / package / "package.json").read_text())["version"])

    rows = {
        "Processor": f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "Memory": f"{memory / 2**30:.0f} GiB",
        "System": f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Linux {platform.release()}",
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "Seed": str(settings.seed),
        "Mockyard": _version([settings.bin_dir / "mockyard", "--version"]),
        "Stores": f"PostgreSQL {postgres} without fsync, "
        f"Redis {redis.info(settings.redis_url)['redis_version']} without persistence",
        "FastAPI": f"{version('fastapi')}, uvicorn {version('uvicorn')}, Python {platform.python_version()}",
        "MCP Python SDK": version("mcp"),
        "Mockoon": f"{npm('@mockoon/cli')}, Node.js {_version(['node', '--version'])}",
        "WireMock": f"{npm('wiremock')}, Java {_version(['java', '--version'])}",
        "wrk": _version(["wrk", "--version"]),
    }
    report.table("Machine", "The load, the servers and their stores all share these cores.", ["", ""], rows.items())


def _version(command: Command) -> str:
    # wrk exits with 1 after printing its version.
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    found = re.search(r"\d+(\.\d+)+", printed)
    return found[0] if found else "unknown"
