"""`agentforce sandbox` and `agentforce knowledge`, with the tests' stand-in for a Salesforce org."""

import importlib
import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..measure import require, require_equal
from ..report import Target
from ..service import Store, command, serve
from ..settings import ROOT, Settings
from .ladder import Column, climb

# By name, as the pytest suites are not type-checked.
stand_in: Any = importlib.import_module("platforms.agentforce.org")
SAMPLE = ROOT / "tests/platforms/agentforce/library"
SCRIPT = "force-app/main/default/aiAuthoringBundles/Library/Library.agent"
OWN_ACTIONS = 3
# The stand-in's own pages are tiny, to test paging.
ROWS_A_PAGE = 2_000
ACTION = """\
      look_up_{number}:
         description: "Reads shelf {number}"
         inputs:
            shelf_id: string
               is_required: True
         outputs:
            title: string
            copies: integer
         target: "flow://Shelf_{number}"

"""


def run(settings: Settings) -> list[Target]:
    note = f"An Agent Script with that many more actions than the sample's {OWN_ACTIONS}, all mocked."
    climb(settings, "Packaging an Agentforce agent", note, 1_000, "actions", _sandbox)
    note = (
        f"From a stand-in org in Python on loopback, whose time is included, in pages of {ROWS_A_PAGE:,}."
        " An article has 2 KB of HTML."
    )
    climb(settings, "Copying Agentforce knowledge", note, 10_000, "articles", _knowledge)
    return []


def _project(settings: Settings) -> Path:
    return Path(shutil.copytree(SAMPLE, settings.new_folder() / "library"))


@contextmanager
def _org(project: Path) -> Iterator[Any]:
    stand_in.PAGE = ROWS_A_PAGE
    with closing(stand_in.Org("Library", "AgentforceEmployeeAgent")) as org:
        org.deploy(project)
        yield org


def _sandbox(column: Column) -> None:
    project, actions = _project(column.settings), column.size + OWN_ACTIONS
    folder, script, first = project / "plurai_sim", project / SCRIPT, "      get_loan:\n"
    added = "".join(ACTION.format(number=number) for number in range(column.size))
    script.write_text(script.read_text().replace(first, added + first))
    require_equal(len(column.time("`scan`", "scan", project)["tools"]), actions, "the count of scanned actions")
    with serve(column.settings, Store.EMBEDDED) as service:
        for row in ("`agentforce sandbox`", "`agentforce sandbox`, again"):
            column.time(row, "agentforce", "sandbox", "--dir", folder, env=service.variables)
    with _org(project) as org:
        org.deploy(folder / "sandbox")
        targets = [action.target for action in org.versions[org.active].every_action()]
        redirected = [target for target in targets if f"classes/{target}.cls" in org.files]
    require_equal(len(set(redirected)), actions, "the count of actions that the package redirects")


def _knowledge(column: Column) -> None:
    project = _project(column.settings)
    folder = project / "plurai_sim"
    command(column.settings, "scan", project)
    with _org(project) as org:
        org.articles = [_article(number) for number in range(column.size)]
        for row in ("`agentforce knowledge`", "`agentforce knowledge`, again"):
            printed = column.time(row, "agentforce", "knowledge", "--dir", folder, env=org.settings())
            require_equal(printed["written"], column.size, "the count of written articles")
    last = f"shelf{column.size - 1}"
    hits = column.time("`corpus search` of them", "corpus", "search", last, "--local", "--dir", folder)["results"]
    require(bool(hits) and last in hits[0]["source"], f"the search for {last} found {json.dumps(hits):.300}")


def _article(number: int) -> dict[str, object]:
    paragraph = (
        f"<p>A book from <b>shelf{number}</b> is lent for three weeks, and may be renewed twice at the desk.</p>"
    )
    return {
        "UrlName": f"shelf{number}",
        "Title": f"Lending from shelf {number}",
        "Language": "en_US",
        "PublishStatus": "Online",
        "Answer__c": paragraph * 20,
        **{f"IsVisibleIn{audience}": True for audience in ("App", "Csp", "Pkb", "Prm")},
    }
