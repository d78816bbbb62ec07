"""The fixtures, as a user's test suite meets them."""

import os
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from service import write_project

from plurai._local_service import serving
from plurai._sim_folder import Project
from plurai.errors import ServiceError
from plurai.session import Environment

pytest_plugins = ["pytester"]
COUNTS_FROM = "def test(mockyard_session): assert mockyard_session.call('add', amount=0) == {}"


@pytest.fixture
def folder(pytester, monkeypatch):
    for name in ("MOCKYARD_URL", "MOCKYARD_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return write_project(pytester.path)


@pytest.fixture
def deployed(folder, monkeypatch):
    with serving(Project.find(folder)) as (url, token):
        monkeypatch.setenv("MOCKYARD_URL", url.partition("/mock/")[0])
        monkeypatch.setenv("MOCKYARD_TOKEN", token)
        mockyard("deploy")
        yield


def mockyard(*arguments):
    subprocess.run([os.environ["MOCKYARD_BIN"], *arguments], check=True, stdin=subprocess.DEVNULL)


def run(pytester, source, *options):
    return pytester.runpytest_subprocess(pytester.makepyfile(source), "--strict-markers", "-W", "error", *options)


def start_counter_at(folder, value):
    config = folder / "plurai.config.yaml"
    config.write_text(config.read_text().replace("value: 0", f"value: {value}"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_needs_no_set_up_and_leaves_nothing_behind(pytester, folder, monkeypatch):
    (folder / "rag_corpus").mkdir()
    (folder / "rag_corpus/policy.md").write_text("Counters only go up.")
    monkeypatch.setenv("MOCKYARD_DATABASE_URL", "not for the tests")
    before = contents(folder)
    result = run(
        pytester,
        """
        import pathlib, pytest
        pytestmark = pytest.mark.mockyard(scenario="ten", seed=1)

        @pytest.mark.parametrize("again", range(2))
        def test_fresh(mockyard_session, again):
            assert mockyard_session.call("add", amount=1) == 11

        @pytest.mark.mockyard(seed=2)
        def test_nearest_mark(mockyard_session, mockyard_environment):
            assert mockyard_session.status().items() >= {"scenario": "ten", "seed": 2}.items()
            pathlib.Path("url").write_text(mockyard_environment.url)
        """,
    )
    result.assert_outcomes(passed=3)
    assert contents(folder) == before
    assert not {".gitignore", ".plurai"} & {path.name for path in pytester.path.iterdir()}
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit((pytester.path / "url").read_text()).port))


def test_a_handlers_bug_fails_the_test_though_the_agent_caught_it(pytester, folder):
    result = run(
        pytester,
        """
        import contextlib, pytest
        from plurai.session import Session

        def agent(session):
            with contextlib.suppress(Exception):
                Session(session.url, session.token).call("broken")

        def test_caught(mockyard_session):
            agent(mockyard_session)

        def test_reset(mockyard_session):
            agent(mockyard_session)
            mockyard_session.reset()

        def test_fork(mockyard_session):
            with mockyard_session.fork() as fork:
                agent(fork)

        def test_own_session(mockyard_environment):
            agent(mockyard_environment.open())

        @pytest.mark.xfail
        def test_expected_to_fail(mockyard_session):
            agent(mockyard_session)
            assert False

        def test_tool_error(mockyard_session):
            with pytest.raises(Exception, match="only goes up"):
                mockyard_session.call("add", amount=-1)
        """,
    )
    result.assert_outcomes(failed=5, passed=1)
    result.stdout.fnmatch_lines(["*The mock is at fault*`broken`*missing*"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_uses_what_is_deployed_if_a_service_is_set(pytester, folder, deployed, monkeypatch):
    start_counter_at(folder, 5)
    run(pytester, COUNTS_FROM.format(0)).assert_outcomes(passed=1)
    monkeypatch.delenv("MOCKYARD_URL")
    run(pytester, COUNTS_FROM.format(5)).assert_outcomes(passed=1)


def test_follows_saved_environments(pytester, folder, deployed, monkeypatch):
    mockyard("env", "save", "first")
    first = Environment().url
    mockyard("env", "save", "second")
    monkeypatch.chdir(pytester.mkdir("deeper"))
    assert first != Environment().url == (folder / ".mock_service_url").read_text().strip()

    (folder / ".active-env").unlink()
    with pytest.raises(ServiceError, match="several: first, second"):
        Environment()
    monkeypatch.delenv("MOCKYARD_URL")
    start_counter_at(folder / "envs/first", 5)
    run(pytester, COUNTS_FROM.format(5), "--mockyard-env", "first").assert_outcomes(passed=1)


def test_takes_a_folder_of_any_name(pytester, folder):
    folder.rename("mock")
    run(pytester, COUNTS_FROM.format(0), "--mockyard-dir=mock").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder, _: (folder / "mocks.star").write_text("def add(:"), "*mocks.star:1*"),
        (lambda folder, _: shutil.rmtree(folder), "*mockyard init*"),
        (lambda _, patch: patch.setenv("MOCKYARD_BIN", "no-such-program"), "*`no-such-program`*not found*"),
        (lambda _, patch: patch.setenv("MOCKYARD_BIN", "false"), "*did not start*"),
    ],
)
def test_says_why_it_cannot_start(pytester, folder, monkeypatch, spoil, message):
    spoil(folder, monkeypatch)
    result = run(pytester, COUNTS_FROM.format(0) + "\ndef test_unrelated(): pass")
    result.assert_outcomes(errors=1, passed=1)
    result.stdout.fnmatch_lines([message])
