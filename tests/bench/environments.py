"""The `environments` section: switching and deploying τ-bench airline, and searching a large corpus."""

import itertools
import random
import shutil
import statistics
from collections import Counter
from pathlib import Path
from urllib.parse import urlencode

from . import report
from .client import Request, Session
from .measure import require, require_equal, timed, typical
from .report import Target, duration
from .service import Service, Store, serve
from .settings import ROOT, Settings

SAMPLES = 15
QUERIES = 200
VOCABULARY = 30_000
DOCUMENT_WORDS = 300
SWITCH, DEPLOY = "`env switch`, τ-bench airline", "`deploy`, τ-bench airline, unchanged"
SEARCHES = {"world.search": "ask", "the corpus behavior": "consult", "the API": None}

CONFIG = """
anonymize: false
tools:
  ask:
  consult: { descriptor: { args: { query: str } }, behavior: { corpus: true } }
"""


def run(settings: Settings) -> list[Target]:
    documents, measured = settings.scaled(10_000), {}
    for store in Store:
        report.progress(f"environments: {store}")
        with serve(settings, store) as service:
            measured[str(store)] = airline(service) | corpus(service, documents)
    report.comparison(
        "Environments and corpora",
        f"Medians. The corpus has {documents:,} documents of {DOCUMENT_WORDS} words, drawn by Zipf's law from "
        f"{VOCABULARY:,}. A query is one word that only its document has, and five drawn the same way.",
        {store: {name: duration(seconds) for name, seconds in times.items()} for store, times in measured.items()},
    )

    def target(name: str, limit: float) -> Target:
        slowest = max(times[name] for times in measured.values())
        return Target(f"{name}: under {limit * 1e3:.0f} ms", duration(slowest), slowest < limit)

    return [target(SWITCH, 0.2), target(DEPLOY, 0.2), *(target(f"Search through {way}", 0.005) for way in SEARCHES)]


def copy_tau(settings: Settings, suite: Path) -> Path:
    folder, source = settings.new_folder() / "plurai_sim", suite / "plurai_sim"
    (folder / "records").mkdir(parents=True)
    for file in [*source.glob("*.*"), *source.glob("records/*")]:
        shutil.copyfile(file, folder / file.relative_to(source))
    shutil.copyfile(ROOT / f"tests/tau/{suite.name}.star", folder / "mocks.star")
    return folder


def airline(service: Service) -> dict[str, float]:
    folder = copy_tau(service.settings, service.settings.airline)
    first, env_id = timed(lambda: service.deploy(folder))
    service.command("env", "save", "airline", "--dir", folder)

    def time_of(*arguments: str) -> float:
        seconds, printed = timed(lambda: service.command(*arguments, "--dir", folder))
        require_equal(printed["env_id"], env_id, f"the environment of `{arguments[0]}`")
        return seconds

    return {
        "`deploy`, τ-bench airline, the first time": first,
        DEPLOY: typical(lambda: time_of("deploy"), SAMPLES),
        SWITCH: typical(lambda: time_of("env", "switch", "airline", "--strict"), SAMPLES),
    }


def corpus(service: Service, documents: int) -> dict[str, float]:
    rng, folder = random.Random(service.settings.seed), service.settings.new_folder() / "plurai_sim"
    words = ["".join(rng.choices("bcdfgklmnprtaeiou", k=rng.randint(3, 9))) for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def text(number: int, length: int) -> str:
        return " ".join([f"mark{number}", *rng.choices(words, cum_weights=weights, k=length)])

    texts = [text(number, DOCUMENT_WORDS) for number in range(documents)]
    holders = Counter(word for each in texts for word in set(each.split()))
    write_library(folder, texts)
    first, env_id = timed(lambda: service.deploy(folder))
    times = {"`deploy`, the corpus, the first time": first}
    times["`deploy`, the corpus, unchanged"] = typical(lambda: timed(lambda: service.deploy(folder))[0], SAMPLES)

    api, session = Session("/api/v1"), service.open(env_id)
    stored = service.as_owner(api, Request("GET", f"/environments/{env_id}")).body["deployment"]["sets"]["corpus"]
    path = f"/corpora/{stored['set_id']}/versions/{stored['version']}/search"

    def search(tool: str | None) -> float:
        number = rng.randrange(documents)
        query = text(number, 5)
        request = Request.tool(tool, query=query) if tool else Request("GET", f"{path}?{urlencode({'q': query})}")
        seconds, reply = timed(lambda: service.as_owner(session if tool else api, request))
        hits, fewest = len(reply.body["result" if tool else "results"]), max(holders[word] for word in query.split())
        require(min(fewest, 5) <= hits <= 5, f"`{query}` has {hits} hits")
        return seconds

    for way, tool in SEARCHES.items():
        times[f"Search through {way}"] = statistics.median(search(tool) for _ in range(QUERIES))
    seconds, printed = timed(lambda: service.command("corpus", "search", "mark7", "--dir", folder))
    require_equal([hit["source"] for hit in printed["results"]], ["7.md"], "what `corpus search` found")
    return times | {"`corpus search`": seconds}


def write_library(folder: Path, texts: list[str]) -> None:
    (folder / "rag_corpus").mkdir(parents=True)
    (folder / "plurai.config.yaml").write_text(CONFIG)
    (folder / "mocks.star").write_text("def ask(world, query):\n    return world.search(query)\n")
    for number, text in enumerate(texts):
        (folder / f"rag_corpus/{number}.md").write_text(text)
