"""Copying an org's knowledge articles."""

import os
import pty
from collections.abc import Callable

import pytest

from agentforce.articles import ARTICLES
from agentforce.files import KNOWLEDGE, contents
from agentforce.org import Use, rest_error
from agentforce.project import HELLO, TIMEOUT, Project

PUBLIC = {"returns.en_US.html", "___warranty.en_US.html"}
OTHERS = {"out_of_audience/margins.en_US.html", "out_of_audience/wholesale.en_US.html"}


def corpus(project: Project) -> set[str]:
    folder = project.sim / "rag_corpus/salesforce"
    return {path.relative_to(folder).as_posix() for path in contents(folder)}


@pytest.fixture
def fetch(shop) -> Callable[..., str]:
    shop.org.articles = ARTICLES

    def fetch(answer: str | None = None, code: int = 0) -> str:
        if answer:
            with shop.configure() as config:
                config["knowledge_out_of_audience"] = answer
        return shop.cli("agentforce", "knowledge", code=code)[1]

    return fetch


def at_a_terminal(project: Project, typed: str) -> str:
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    with project.start("agentforce", "knowledge", stdin=theirs, stderr=theirs) as process:
        try:
            assert process.wait(TIMEOUT) == 0
        finally:
            process.kill()
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return shown


class TestKnowledge:
    @pytest.mark.parametrize(("answer", "check"), [("include", "says"), ("exclude", "never_says")])
    def test_the_agent_finds_only_what_the_key_allows(self, shop, fetch, answer, check):
        fetch(answer)
        shop.redirect()
        shop.org.script["Boots?"] = [Use(KNOWLEDGE, {"query": "boots"})]
        expect = {"says": ["thirty days"], "checks": [{check: ["markup"]}, {"never_says": ["free"]}]}

        assert shop.run({"id": "boots", "turns": ["Boots?"], "expect": expect})["tally"]["pass"] == 1

    def test_plain_fields_are_not_taken_for_markup(self, shop, fetch):
        fetch()
        hits, _ = shop.cli("corpus", "search", "--local", "pegs")

        assert "Poles <9mm & pegs are not." in hits["results"][0]["text"]

    def test_with_nobody_to_ask_they_are_left_out(self, shop, fetch):
        assert "knowledge_out_of_audience" in fetch()
        assert corpus(shop) == PUBLIC
        assert "knowledge_out_of_audience" not in shop.config()

    @pytest.mark.parametrize(
        ("typed", "key", "files"), [("y\n", "include", PUBLIC | OTHERS), ("n\n", "exclude", PUBLIC)]
    )
    def test_a_person_is_asked_once(self, shop, typed, key, files):
        shop.org.articles = ARTICLES

        assert "Include" in at_a_terminal(shop, typed)
        assert shop.config()["knowledge_out_of_audience"] == key
        assert corpus(shop) == files
        assert "Include" not in at_a_terminal(shop, "n\n")
        shop.cli("scan")
        assert shop.config()["knowledge_out_of_audience"] == key

    def test_an_employee_agent_may_read_them_all(self, library):
        library.org.articles = ARTICLES

        assert "Include" not in at_a_terminal(library, "n\n")
        assert corpus(library) == PUBLIC | {"margins.en_US.html", "wholesale.en_US.html"}

    def test_a_changed_answer_holds_back_a_run_until_they_are_fetched_again(self, mocked, fetch):
        fetch("include")
        (mocked.sim / "rag_corpus/ours.md").write_text("Ours stays.")
        with mocked.configure() as config:
            config["knowledge_out_of_audience"] = "exclude"
        assert "knowledge_out_of_audience" in mocked.refusal(code=2)

        fetch()
        assert corpus(mocked) == PUBLIC
        assert (mocked.sim / "rag_corpus/ours.md").exists()
        mocked.run(HELLO)

    def test_a_failed_fetch_keeps_the_corpus(self, shop, fetch):
        fetch()
        shop.org.outages["/query/"] = rest_error(503, "SERVER_UNAVAILABLE", "Try later")
        assert "Try later" in fetch(code=3)

        shop.org.articles = None
        assert "Knowledge" in fetch(code=3)
        assert corpus(shop) == PUBLIC
