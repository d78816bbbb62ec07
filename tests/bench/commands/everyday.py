"""Commands that have no input to grow: `demo`, `completions`, `login` and `logout`."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any
from urllib.parse import parse_qsl, urlsplit

from .. import pages, processes, report
from ..browser import Browser
from ..client import Client, Request, Session
from ..measure import require, require_equal, timed, typical
from ..report import Target, duration
from ..service import Service, Store, command, serve
from ..settings import Settings

SAMPLES = 15
SHELLS = ["bash", "elvish", "fish", "powershell", "zsh"]
NOTE = (
    "Medians, from the process's start to its exit, or for `demo` until it prints its address. Logins are to a service"
    " with the embedded store. Through the browser, approval comes at once, and the command polls each second."
)


def run(settings: Settings) -> list[Target]:
    rows: dict[str, float] = {}

    def measure(row: str, sample: Callable[[], float]) -> None:
        rows[row] = typical(sample, SAMPLES)
        report.progress(f"{row}: {duration(rows[row])}")

    measure("`demo`", partial(_demo, settings))
    for shell in SHELLS:
        measure(f"`completions {shell}`", partial(_completions, settings, shell))
    with serve(settings, Store.EMBEDDED) as service:
        logins = Logins(service)
        measure("`login --with-token`", logins.with_token)
        measure("`logout`", partial(logins.log_out, logins.with_token, revokes=False))
        measure("`login`, through the browser", logins.through_browser)
        measure("`logout`, which revokes that token", partial(logins.log_out, logins.through_browser, revokes=True))
    cells = ([row, duration(seconds)] for row, seconds in rows.items())
    report.table("Trying it out, and logging in", NOTE, ["", "Time"], cells)
    return []


@contextmanager
def _started(settings: Settings, *arguments: str, env: Mapping[str, str]) -> Iterator[tuple[IO[str], IO[str], IO[str]]]:
    """Yields the standard streams of `mockyard`, and stops it afterwards."""
    argv: processes.Command = [settings.bin_dir / "mockyard", *arguments, "--json"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, env=processes.environment(env), stdin=pipe, stdout=pipe, stderr=pipe, text=True) as own:
        assert own.stdin
        assert own.stdout
        assert own.stderr
        try:
            yield own.stdin, own.stdout, own.stderr
        finally:
            own.terminate()


def _document(stdout: IO[str]) -> Any:
    """The first one, from a command that does not exit."""
    text = ""
    for line in stdout:
        text += line
        if line.startswith(("{", "}")) and line.rstrip().endswith("}"):
            break
    require(bool(text), "the command printed nothing")
    return json.loads(text)


def _demo(settings: Settings) -> float:
    port = processes.free_port()
    options = ["--listen", f"{processes.HOST}:{port}", "--data-dir", str(settings.new_folder())]
    start = time.perf_counter()
    with _started(settings, "demo", *options, env={}) as (_, stdout, _):
        printed = _document(stdout)
        seconds = time.perf_counter() - start
        require("url" in printed, f"the demo did not start: {printed}")
        mock = Session(urlsplit(printed["url"]).path.rstrip("/"), printed["token"])
        reply = Client(port).send(mock, Request.tool("list_invoices", user_id="u_1"))
        require("inv_7" in json.dumps(reply.body), f"the demo's mock answered {reply.body}")
    return seconds


def _completions(settings: Settings, shell: str) -> float:
    seconds, script = timed(lambda: processes.output([settings.bin_dir / "mockyard", "completions", shell]))
    require("agentforce" in script and "with-token" in script, f"the completions for {shell} lack a command or a flag")
    return seconds


class Logins:
    """Each is saved in a folder of its own, so that the user's stays as it is."""

    def __init__(self, service: Service) -> None:
        self._settings, self._url = service.settings, service.variables["MOCKYARD_URL"]
        self._env: dict[str, str] = {}
        self._workspace = service.command("whoami")["workspace_id"]
        self._browser = Browser(service.client.port)
        self._browser.join(pages.invite(service))

    def with_token(self) -> float:
        def paste(stdin: IO[str], _: IO[str]) -> None:
            print(self._settings.token, file=stdin, flush=True)

        return self._log_in("--with-token", paste)

    def through_browser(self) -> float:
        def approve(_: IO[str], stderr: IO[str]) -> None:
            page = next((line.strip() for line in stderr if "/authorize?" in line), "")
            require(bool(page), "`login` showed no page to open")
            view = self._browser.post(f"/w/{self._workspace}/authorize", dict(parse_qsl(urlsplit(page).query)))
            require("Approved" in view.text, f"the approval had the status {view.status}")

        return self._log_in("--no-browser", approve)

    def _log_in(self, option: str, answer: Callable[[IO[str], IO[str]], None]) -> float:
        self._env = {"XDG_CONFIG_HOME": str(self._settings.new_folder())}
        start = time.perf_counter()
        with _started(self._settings, "login", self._url, option, env=self._env) as (stdin, stdout, stderr):
            answer(stdin, stderr)
            stdout.read()
        seconds = time.perf_counter() - start
        identity = command(self._settings, "whoami", env=self._env)
        require_equal(identity["workspace_id"], self._workspace, "the saved login's workspace")
        return seconds

    def log_out(self, log_in: Callable[[], float], revokes: bool) -> float:
        log_in()
        seconds, printed = timed(lambda: command(self._settings, "logout", env=self._env))
        require_equal(printed, {"revoked": revokes}, "what `logout` printed")
        return seconds
