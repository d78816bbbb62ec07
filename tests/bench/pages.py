"""The `pages` section: every page of the dashboard, in a full workspace."""

import json
import random
import statistics
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import report, shop
from .browser import Browser
from .client import Request, Session
from .measure import require, require_equal
from .report import Target, duration
from .service import Service, Store, serve
from .settings import Settings

VIEWS = 15
LIMIT = 0.05
TRIALS = 4
FAILING = 0.1
DOCUMENTS = 100
ROWS_ON_A_PAGE, CALLS_ON_A_PAGE = 50, 25
API = Session("/api/v1")


@dataclass(frozen=True)
class Sizes:
    environments: int
    scenarios: int
    calls: int


@dataclass(frozen=True)
class Page:
    path: str
    # Text that only the right page has, so that an empty one is not timed.
    shows: str
    status: HTTPStatus = HTTPStatus.OK


@dataclass(frozen=True)
class Timing:
    first: float
    median: float


def run(settings: Settings) -> list[Target]:
    # At any scale, each list has a second page.
    environments, scenarios = (max(settings.scaled(count), ROWS_ON_A_PAGE + 1) for count in [1_000, 2_500])
    sizes, measured = Sizes(environments, scenarios, settings.scaled(10_000)), {}
    for store in Store:
        report.progress(f"pages: {store}")
        with serve(settings, store) as service:
            pages, browser = fill(service, sizes), Browser(service.client.port)
            browser.join(invite(service))
            measured[store] = {name: time_page(browser, page) for name, page in pages.items()}
    columns = {}
    for store, timings in measured.items():
        columns[f"{store}, first"] = {name: duration(timing.first) for name, timing in timings.items()}
        columns[f"{store}, median"] = {name: duration(timing.median) for name, timing in timings.items()}
    report.comparison(
        "The dashboard",
        f"With {sizes.environments:,} environments, two runs of {sizes.scenarios * TRIALS:,} attempts, and a session "
        f"of {sizes.calls:,} calls, a third of them writes. Each page's first view, in this order and from the process "
        f"that stored the data, and the median of {VIEWS} more. Sign-up and single sign-on are off, and not timed.",
        columns,
    )

    def target(view: str, times: list[tuple[float, str]]) -> Target:
        slowest, name = max(times)
        return Target(
            f"Every page, {view}: under {LIMIT * 1e3:.0f} ms", f"{duration(slowest)} ({name})", slowest < LIMIT
        )

    every = [(name, timing) for timings in measured.values() for name, timing in timings.items()]
    return [
        target("the median", [(timing.median, name) for name, timing in every]),
        target("the first view", [(timing.first, name) for name, timing in every]),
    ]


def time_page(browser: Browser, page: Page) -> Timing:
    first, *rest = views = [browser.get(page.path) for _ in range(1 + VIEWS)]
    for view in views:
        require_equal(view.status, page.status, f"the status of {page.path}")
        require(page.shows in view.text, f"{page.path} does not show {page.shows!r}")
    return Timing(first.seconds, statistics.median(view.seconds for view in rest))


def fill(service: Service, sizes: Sizes) -> dict[str, Page]:
    """Stores all the data, and returns the pages that show it."""
    folder = write_project(service.settings, sizes.scenarios)
    env_id = service.deploy(folder)
    baseline = replay(service, folder, sizes.scenarios, seed=1)
    (folder / "plurai.config.yaml").write_text(
        shop.CONFIG.replace("note: {", "gift: { type: bool, required: false }\n        note: {")
    )
    service.deploy(folder)
    latest = replay(service, folder, sizes.scenarios, seed=2)
    session_id = long_session(service, env_id, sizes).path.rpartition("/")[2]
    stored = api(service, "GET", f"/environments/{env_id}")
    newest_id = add_environments(service, sizes.environments - 1)
    listed = api(service, "GET", f"/environments?limit={ROWS_ON_A_PAGE}")
    following = api(service, "GET", f"/environments?limit=1&after={listed['next']}")["items"][0]["env_id"]

    home, sets = f"/w/{stored['workspace_id']}", stored["deployment"]["sets"]
    environment, run_id = f"{home}/environments/{env_id}", latest["run_id"]
    grid, timeline = f"{home}/runs/{run_id}", f"{environment}/sessions/{session_id}"
    old, new = (printed["run"]["subject"]["revision"] for printed in [baseline, latest])
    failed = next(attempt for attempt in latest["attempts"] if attempt["verdict"] == "fail")
    scenario_set, eval_set, corpus = (sets[kind]["set_id"] for kind in ["scenario_set", "eval_set", "corpus"])
    middle = sizes.calls // 2
    return {
        "The redirect from `/`": Page("/", "", HTTPStatus.SEE_OTHER),
        "Sign in": Page("/sign-in", "<h1>Sign in"),
        "An invitation": Page(invite(service), "<h1>Join"),
        "Account": Page("/account", "<h1>Account"),
        "Approving `login`": Page(f"/authorize?hash={'0' * 64}", "<h1>Log in"),
        "Environments": Page(home, newest_id),
        "Environments, page 2": Page(f"{home}?after={listed['next']}", following),
        "An environment": Page(environment, f"/mock/{env_id}"),
        "Revisions": Page(f"{environment}/revisions", old),
        "Two revisions compared": Page(f"{environment}/diff?from={old}&to={new}", "gift"),
        "Mocking map": Page(f"{environment}/map", "cancel_order"),
        "Playground": Page(f"{environment}/sessions", session_id),
        "Timeline": Page(timeline, f'id="call-{sizes.calls}"'),
        "Timeline, the middle": Page(f"{timeline}?after={middle + 1}", f'id="call-{middle}"'),
        "Timeline, the last page": Page(f"{timeline}?after={CALLS_ON_A_PAGE + 1}", 'id="call-1"'),
        "Runs": Page(f"{home}/runs", run_id),
        "An environment's runs": Page(f"{environment}/runs", run_id),
        "A run's grid": Page(grid, "Trial 0: fail"),
        "A run's grid, page 2": Page(f"{grid}?after={ROWS_ON_A_PAGE}", "Trial 0: "),
        "Two runs compared": Page(f"{grid}/compare?baseline={baseline['run_id']}", "cancel-o_"),
        "An attempt": Page(f"{grid}/attempts/{failed['attempt_id']}", "get_order"),
        "Scenario sets": Page(f"{home}/sets/scenario-sets", scenario_set),
        "A scenario set": Page(f"{home}/sets/scenario-sets/{scenario_set}", "cancel-o_0"),
        "A scenario set, searched": Page(f"{home}/sets/scenario-sets/{scenario_set}?q=l-o_50", "cancel-o_50"),
        "Eval sets": Page(f"{home}/sets/eval-sets", eval_set),
        "An eval set": Page(f"{home}/sets/eval-sets/{eval_set}", "update_order"),
        "Corpora": Page(f"{home}/sets/corpora", corpus),
        "A corpus, searched": Page(f"{home}/sets/corpora/{corpus}?q=rule7", "7.md"),
        "Members": Page(f"{home}/members", "@example.com"),
        "Tokens": Page(f"{home}/tokens", "<h1>Tokens"),
        "Usage": Page(f"{home}/usage", "<h1>Usage"),
        "Audit": Page(f"{home}/audit", newest_id),
    }


def api(service: Service, method: str, path: str, body: object = None) -> Any:
    return service.as_owner(API, Request(method, path, body)).body


def invite(service: Service) -> str:
    url = urlsplit(api(service, "POST", "/invitations", {"role": "owner"})["url"])
    return f"{url.path}?{url.query}"


def write_project(settings: Settings, scenarios: int) -> Path:
    folder = shop.write(settings, scenarios)
    (folder / "evals.yaml").write_text("- never: update_order\n")
    (folder / "rag_corpus").mkdir()
    for number in range(DOCUMENTS):
        (folder / f"rag_corpus/{number}.md").write_text(f"By rule{number}, an order can be cancelled until it ships.")
    return folder


def replay(service: Service, folder: Path, scenarios: int, seed: int) -> Any:
    rng, recording = random.Random(seed), folder.parent / "conversations.jsonl"
    attempts = [(shop.order_id(number), rng.random() > FAILING) for number in range(scenarios) for _ in range(TRIALS)]
    recording.write_text("".join(json.dumps(shop.conversation(*attempt)) + "\n" for attempt in attempts))
    printed = service.command("replay", recording, "--strict", "--min-pass", "0", "--dir", folder)
    passed = sum(cancels for _, cancels in attempts)
    require_equal(printed["tally"], {"pass": passed, "fail": len(attempts) - passed, "error": 0}, "the replay's tally")
    return printed


def long_session(service: Service, env_id: str, sizes: Sizes) -> Session:
    rng, session = random.Random(4), service.open(env_id)
    for number in range(sizes.calls):
        order = shop.order_id(rng.randrange(sizes.scenarios))
        write = Request.tool("update_order", order_id=order, note=f"Note {number}")
        service.as_owner(session, Request.tool("get_order", order_id=order) if number % 3 else write)
    return session


def add_environments(service: Service, count: int) -> str:
    """Deploys a small project to `count` new environments, and returns the last one's id."""
    env_id = service.deploy(shop.write(service.settings, 1))
    revision = api(service, "GET", f"/environments/{env_id}")["deployment"]["revision"]
    upload = api(service, "GET", f"/environments/{env_id}/revisions/{revision}")
    for number in range(1, count):
        env_id = api(service, "POST", "/environments", {"name": f"shop-{number}"})["env_id"]
        api(service, "POST", f"/environments/{env_id}/revisions", upload)
        api(service, "POST", f"/environments/{env_id}/deployments", {"revision": revision})
    return env_id
