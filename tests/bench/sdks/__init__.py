"""The `sdks` section: each SDK's session client, as one session grows."""

import json
import shutil
import sys
from pathlib import Path

from .. import processes, report
from ..features.warehouse import Warehouse
from ..report import Target, duration
from ..service import Store, serve
from ..settings import ROOT, Settings

HERE = Path(__file__).parent
CALLS_A_WRITE = 10


def run(settings: Settings) -> list[Target]:
    stops = settings.ladder(10_000)
    world = Warehouse(settings, 2 * stops[-1])
    clients: dict[str, processes.Command] = {
        "Python": [sys.executable, HERE / "client.py"],
        "Node": ["node", _beside_node_sdk(settings)],
    }
    with serve(settings, Store.REDIS) as service:
        url = f"{service.variables['MOCKYARD_URL']}/mock/{service.deploy(world.folder)}/"
        plan = json.dumps({"url": url, "stops": stops, "reads": CALLS_A_WRITE - 1, "records": world.size})
        for language, client in clients.items():
            report.progress(f"sdks: {language}")
            env = service.variables | {"PYTHONPATH": str(ROOT / "sdk/python")}
            measured = json.loads(processes.output([*client, plan], env))
            report.comparison(
                f"The {language} SDK's sessions",
                f"One session on {Store.REDIS}, with {world.size:,} records. One Starlark call in {CALLS_A_WRITE} "
                "changes another record. Calls are medians since the column before, and the rest are one sample.",
                {
                    f"At {changed * CALLS_A_WRITE:,} calls": {row: duration(seconds) for row, seconds in times.items()}
                    for changed, times in zip(stops, measured, strict=True)
                },
            )
        service.discard([])
    return []


def _beside_node_sdk(settings: Settings) -> Path:
    """Builds the SDK as a package in a new folder, and puts the script where it can import it."""
    folder, compiler = settings.new_folder(), ROOT / "node_modules/.bin/tsc"
    if not compiler.exists():
        processes.output(["npm", "ci", "--prefix", ROOT, "--ignore-scripts", "--no-audit", "--no-fund"])
    package = folder / "node_modules/mockyard"
    processes.output([compiler, "--project", ROOT / "sdk/node", "--noCheck", "--outDir", package / "dist"])
    shutil.copy(ROOT / "sdk/node/package.json", package)
    return Path(shutil.copy(HERE / "client.mjs", folder))
